"""Saved traffic: fixtures, recordings, and the captures that other tools make."""
