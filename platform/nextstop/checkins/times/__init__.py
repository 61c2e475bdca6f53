"""From timestamps as people write them to instants and local times."""
