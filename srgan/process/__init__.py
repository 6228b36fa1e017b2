"""What belongs to the process: its devices, ranks, signals, files and runtimes."""
