"""Pictures of results: the HTML report, the player page, and boxes drawn on frames."""
