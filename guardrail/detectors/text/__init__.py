"""Text tools that every detector shares: folding with offset maps, and the pattern matcher."""
