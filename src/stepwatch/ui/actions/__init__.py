"""What the keys do, by topic. Each class is a part of the `Cockpit`."""
