"""From YAML files to a frozen, validated model in which every value knows its place."""
