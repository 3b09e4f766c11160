"""Checks that the library's includes respect its floors. Run it with make lint."""
