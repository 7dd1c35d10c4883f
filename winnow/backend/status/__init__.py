"""Telling people where a project stands."""
