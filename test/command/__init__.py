"""Tests of the installed weft command. Run them with make test-command."""
