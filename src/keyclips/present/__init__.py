"""What people and agents are shown: words, clips, contact sheets and the timeline page."""
