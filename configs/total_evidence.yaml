# Living species with DNA and anatomy, and fossils with anatomy alone.
alignment: [../data/fossils/gene.fasta, ../data/fossils/anatomy.nex]
dates: ../data/fossils/ages.tsv   # ages before the present, so the tree prior is the fossilised birth-death process
time_unit: Ma
output: ../results/total_evidence

partitions:
  - {name: gene, model: K80}
  - {name: anatomy, model: MK}    # use MK+ASC if only variable characters were scored
clocks: each                      # anatomy and the gene speed up on different branches

calibrations:
  - {name: crown, taxa: [living_6, living_7, living_8], age: {distribution: soft_maximum, lower: 34, upper: 56}}
priors:
  origin_age: {distribution: uniform, lower: 72, upper: 145}

mcmc:
  seed: 1
