"""Phrases for a tagger: which candidate names to ask about, and what the answers say of all the others."""
