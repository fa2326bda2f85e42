"""What every game needs: cells, the store, prefabs, systems, saves, worlds, and the plugin contract."""
