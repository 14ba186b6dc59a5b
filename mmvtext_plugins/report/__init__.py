"""Pictures of results: the HTML report, the player page, figures, and boxes drawn on frames."""
