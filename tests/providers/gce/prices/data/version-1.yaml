# A version 1 price file, frozen: every later release must read it as test_files.py says.
version: 1
date: 2026-10-01
regions:
  europe-west4:
    on_demand:
      a2+nvidia-tesla-a100: {vcpu: 0.035, gib: 0, gpu: 3.3}
      c2: {vcpu: 0.057, gib: 0, date: 2026-07-30}
      n2: {vcpu: 0.035, gib: 0.0047}
      n2-custom: {vcpu: 0.037, gib: 0.0049}
      n2-extended: {gib: 0.0105}
      nvidia-l4: {gpu: 0.59}
      pd-balanced: {gib_month: 0.11}
    spot:
      local-ssd: {gib_month: 0.05}
      n2: {vcpu: 0.013, gib: 0.0017}
