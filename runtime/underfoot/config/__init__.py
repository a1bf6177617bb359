"""The settings: each is declared once in `sections`, and read by `loading`."""
