"""Agents' session files, turned into events."""
