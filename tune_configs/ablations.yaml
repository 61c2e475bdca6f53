description: What do the dynamic graph, the exit mechanism and the candidates each contribute? (DRPR section 4.4)
protocol: paper
seeds: 3
grid:
  preset: [drpr, drpr-static, drpr-no-exit, drpr-no-candidates]
