"""The model file, and the labeler that runs it: intake, extract, classify and paint."""
