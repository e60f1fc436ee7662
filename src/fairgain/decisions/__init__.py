"""What noise in released counts does to allotments and to yes-or-no decisions."""
