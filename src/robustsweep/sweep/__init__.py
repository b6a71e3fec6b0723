"""From a config to cubes. Knows no particular model."""
