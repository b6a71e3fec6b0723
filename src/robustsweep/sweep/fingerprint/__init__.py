"""What a result depends on: the code that its functions reach, and what they read while they run."""
