"""The page `report.html`, and the answer that it shares with the terminal."""
