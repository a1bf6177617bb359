"""Datasets: finding, reading, checking and simulating them."""
