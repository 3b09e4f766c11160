"""Counts the writes that Ps share, on a made-up machine with many cores."""
