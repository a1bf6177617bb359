"""The infrared paper's methods, which classify histograms of regions."""
