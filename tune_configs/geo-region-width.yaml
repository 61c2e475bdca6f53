description: How wide should a region be? (Geo-ALM figure 4b)
protocol: unvisited
metric: precision@5
seeds: 3
grid:
  geo_alm.region_km: [0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0]
