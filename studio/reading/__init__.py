"""Texts and scripts of any length: planned as parts, spoken, checked and joined."""
