"""Works out the figures that a command shows. `render` lays them out."""
