"""Turns a user's file into numbers, and says what it left out."""
