"""Measures kernel threads, weft and Go side by side."""
