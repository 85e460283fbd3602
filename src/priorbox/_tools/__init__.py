"""Everything that reads, writes or reports. Optional packages are imported where they are used."""
