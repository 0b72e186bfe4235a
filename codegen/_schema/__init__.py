"""Read YAML files into a frozen, validated model in which every value has a source location."""
