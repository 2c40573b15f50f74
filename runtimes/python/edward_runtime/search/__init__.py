"""From token ids to token ids: the search, and the backends that it runs on."""
