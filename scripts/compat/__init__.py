"""Runs programs and test suites that others wrote under weft, and checks their results."""
