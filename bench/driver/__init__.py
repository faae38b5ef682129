"""The driver of Tern's benchmark. bench/compare is its command."""
