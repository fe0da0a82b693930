"""What people read: the ranked tables, the figures and the page."""
