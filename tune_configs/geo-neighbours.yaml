description: How many nearest places should be a place's context? (Geo-ALM figure 4a)
protocol: unvisited
metric: precision@5
seeds: 3
grid:
  geo_alm.neighbours: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]
