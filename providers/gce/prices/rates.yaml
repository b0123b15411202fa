# Compute Engine rates for migscaler, in USD: an hour for each vcpu, gib of memory and gpu, and a
# month for each GiB of disk. A 0 means that the line's other figures pay for that part.
#
# List prices, solved from the whole-machine prices in Nils Knieling's
# Cyclenerd/google-cloud-pricing-cost-calculator (Apache-2.0, commit fd66b26ff84f), which reads the
# Cloud Billing Catalog. Seven on-demand rates in us-central1 are undated figures from
# kubernetes/autoscaler (Apache-2.0, commit 55c37cd5eb55): e2-custom, n2-custom, n2d-custom and
# nvidia-tesla-p4, -p100, -t4 and -v100. The two nvidia-b200 rates are the catalog's for July 2026,
# as third parties quote it; docs/prices.md has the source.
version: 1
date: 2026-07-30
regions:
  africa-south1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04134719, gib: 0, gpu: 6.08006832}
      a2+nvidia-tesla-a100: {vcpu: 0.04134719, gib: 0, gpu: 4.30862166}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.36061011}
      c2: {vcpu: 0.057425, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.0381531, gib: 0.0043361}
      c3d: {vcpu: 0.0325518, gib: 0.004359255}
      c4: {vcpu: 0.0381531, gib: 0.004336132}
      e2: {vcpu: 0.02399337, gib: 0.00321609}
      f1: {vcpu: 0.0086, gib: 0}
      g1: {vcpu: 0.0285, gib: 0}
      g2: {vcpu: 0.048000992, gib: 0}
      h3: {vcpu: 0.06160656, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.17618}
      m1: {vcpu: 0.0383135, gib: 0.0056258}
      m2: {vcpu: 0.043294249, gib: 0.006357154}
      m3: {vcpu: 0.0383183, gib: 0.0056156}
      m4: {vcpu: 0.0208374, gib: 0.00521}
      m4-ultramem-224: {vcpu: 0.211018879, gib: 0}
      n1: {vcpu: 0.034773, gib: 0.004661}
      n1-custom: {vcpu: 0.03651165, gib: 0.00489405}
      n2: {vcpu: 0.034773, gib: 0.004661}
      n2d: {vcpu: 0.030253, gib: 0.004055}
      n4: {vcpu: 0.03434331, gib: 0.00389789}
      n4a: {vcpu: 0.02914, gib: 0.00331}
      n4d: {vcpu: 0.032053, gib: 0.00364}
      nvidia-l4: {gpu: 0.7325326}
      pd-balanced: {gib_month: 0.109788}
      pd-extreme: {gib_month: 0.1372349}
      pd-ssd: {gib_month: 0.1866395}
      pd-standard: {gib_month: 0.05232}
      t2d: {vcpu: 0.046473, gib: 0}
      z3: {vcpu: 0.134587306, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00561, gib: 0, gpu: 1.59804}
      a2+nvidia-tesla-a100: {vcpu: 0.00561, gib: 0, gpu: 0.58492}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.550276}
      c2: {vcpu: 0.005164, gib: 0}
      c2d: {vcpu: 0.00638, gib: 0.000855}
      c3: {vcpu: 0.00429, gib: 0.000487}
      c3d: {vcpu: 0.00514, gib: 0.000688}
      c4: {vcpu: 0.02093, gib: 0.002379}
      e2: {vcpu: 0.00744, gib: 0.000998}
      f1: {vcpu: 0.003532, gib: 0}
      g1: {vcpu: 0.00304, gib: 0}
      g2: {vcpu: 0.004788, gib: 0}
      h3: {vcpu: 0.0102, gib: 0}
      local-ssd: {gib_month: 0.0266}
      local-ssd-c4: {gib_month: 0.0967}
      m1: {vcpu: 0.00345, gib: 0.000506}
      m3: {vcpu: 0.0055, gib: 0.000806}
      m4: {vcpu: 0.00444, gib: 0.00111}
      m4-ultramem-224: {vcpu: 0.044906973, gib: 0}
      n1: {vcpu: 0.00313, gib: 0.000419}
      n1-custom: {vcpu: 0.00329, gib: 0.00044}
      n2: {vcpu: 0.01172, gib: 0.001571}
      n2d: {vcpu: 0.01463, gib: 0.001961}
      n4: {vcpu: 0.01095, gib: 0.001243}
      n4a: {vcpu: 0.01166, gib: 0.001327}
      n4d: {vcpu: 0.01311, gib: 0.001489}
      nvidia-l4: {gpu: 0.0731}
      t2d: {vcpu: 0.012458, gib: 0}
      z3: {vcpu: 0.030548, gib: 0}
  asia-east1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.036602, gib: 0, gpu: 5.382344}
      a2+nvidia-tesla-a100: {vcpu: 0.036602, gib: 0, gpu: 3.350918}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.712655728}
      c2: {vcpu: 0.060443, gib: 0}
      c2d: {vcpu: 0.034231, gib: 0.004584}
      c3: {vcpu: 0.04012123, gib: 0.00455981}
      c3d: {vcpu: 0.034231, gib: 0.004584126}
      c4: {vcpu: 0.04012123, gib: 0.00455981}
      c4a: {vcpu: 0.03573279, gib: 0.00406423}
      c4d: {vcpu: 0.0378674, gib: 0.004346002}
      e2: {vcpu: 0.02525538, gib: 0.00338514}
      f1: {vcpu: 0.009, gib: 0}
      g1: {vcpu: 0.03, gib: 0}
      g2: {vcpu: 0.042492622, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.007631, gpu: 4.476329}
      h3: {vcpu: 0.064784506, gib: 0}
      hyperdisk-extreme: {gib_month: 0.145}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.18526}
      local-ssd-c4a: {gib_month: 0.13895}
      local-ssd-c4d: {gib_month: 0.185264}
      m1: {vcpu: 0.0403305, gib: 0.0059225}
      m2: {vcpu: 0.045573465, gib: 0.006692425}
      m3: {vcpu: 0.04029492, gib: 0.00590529}
      m4: {vcpu: 0.0233964, gib: 0.00585}
      m4-ultramem-224: {vcpu: 0.236940366, gib: 0}
      n1: {vcpu: 0.036602, gib: 0.004906}
      n1-custom: {vcpu: 0.0384321, gib: 0.0051513}
      n2: {vcpu: 0.036602, gib: 0.004906}
      n2d: {vcpu: 0.031844, gib: 0.004268}
      n4: {vcpu: 0.0361149, gib: 0.004098966}
      n4d: {vcpu: 0.033706, gib: 0.00383}
      nvidia-l4: {gpu: 0.6484706}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2d: {vcpu: 0.048916, gib: 0}
      z3: {vcpu: 0.119142696, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00429, gib: 0, gpu: 0.57635}
      a2+nvidia-tesla-a100: {vcpu: 0.00429, gib: 0, gpu: 0.392575}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 5.955816}
      c2: {vcpu: 0.01822, gib: 0}
      c2d: {vcpu: 0.00748, gib: 0.001002}
      c3: {vcpu: 0.00969, gib: 0.001101}
      c3d: {vcpu: 0.01242, gib: 0.001663}
      c4: {vcpu: 0.0219, gib: 0.002489}
      c4a: {vcpu: 0.01565, gib: 0.00178}
      c4d: {vcpu: 0.0150888, gib: 0.001730594}
      e2: {vcpu: 0.0132, gib: 0.001769}
      f1: {vcpu: 0.00081, gib: 0}
      g1: {vcpu: 0.0027, gib: 0}
      g2: {vcpu: 0.020088, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00306, gpu: 1.79086}
      h3: {vcpu: 0.009032, gib: 0}
      local-ssd: {gib_month: 0.0428}
      local-ssd-c4: {gib_month: 0.1011}
      local-ssd-c4a: {gib_month: 0.0608}
      local-ssd-c4d: {gib_month: 0.2964224}
      m1: {vcpu: 0.0058, gib: 0.000851}
      m3: {vcpu: 0.00426, gib: 0.000625}
      m4: {vcpu: 0.00424, gib: 0.00106}
      m4-ultramem-224: {vcpu: 0.05374886, gib: 0}
      n1: {vcpu: 0.00716, gib: 0.00096}
      n1-custom: {vcpu: 0.00752, gib: 0.001007}
      n2: {vcpu: 0.0136, gib: 0.001823}
      n2d: {vcpu: 0.0167, gib: 0.002239}
      n4: {vcpu: 0.01891, gib: 0.002146}
      n4d: {vcpu: 0.0116, gib: 0.001318}
      nvidia-l4: {gpu: 0.3065}
      t2d: {vcpu: 0.013828, gib: 0}
      z3: {vcpu: 0.021588, gib: 0}
  asia-east2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.044231, gib: 0, gpu: 6.502751}
      a2+nvidia-tesla-a100: {vcpu: 0.044231, gib: 0, gpu: 4.192221526}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 15.358600116}
      c2: {vcpu: 0.07304, gib: 0}
      c2d: {vcpu: 0.041355, gib: 0.005538}
      c3: {vcpu: 0.04847188, gib: 0.00550887}
      c3d: {vcpu: 0.04135568, gib: 0.005538245}
      c4: {vcpu: 0.04847188, gib: 0.005508868}
      e2: {vcpu: 0.03051939, gib: 0.00409032}
      f1: {vcpu: 0.0106, gib: 0}
      g1: {vcpu: 0.0359, gib: 0}
      g2: {vcpu: 0.051336842, gib: 0}
      h3: {vcpu: 0.078268456, gib: 0}
      hyperdisk-extreme: {gib_month: 0.175}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.22382}
      m1: {vcpu: 0.04872, gib: 0.00714}
      m2: {vcpu: 0.0550536, gib: 0.0080682}
      m3: {vcpu: 0.04868172, gib: 0.00713439}
      m4: {vcpu: 0.0283315, gib: 0.00708}
      m4-ultramem-224: {vcpu: 0.286913333, gib: 0}
      n1: {vcpu: 0.044231, gib: 0.005928}
      n1-custom: {vcpu: 0.04644255, gib: 0.0062244}
      n2: {vcpu: 0.044231, gib: 0.005928}
      n2d: {vcpu: 0.038481, gib: 0.005157}
      n4: {vcpu: 0.04363169, gib: 0.004952106}
      n4d: {vcpu: 0.040722, gib: 0.00463}
      nvidia-l4: {gpu: 0.7834403}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.0498}
      t2d: {vcpu: 0.059109, gib: 0}
      z3: {vcpu: 0.143940512, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00398, gib: 0, gpu: 2.07448}
      a2+nvidia-tesla-a100: {vcpu: 0.00398, gib: 0, gpu: 0.37759}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.653396}
      c2: {vcpu: 0.021458, gib: 0}
      c2d: {vcpu: 0.00669, gib: 0.000896}
      c3: {vcpu: 0.00715, gib: 0.000812}
      c3d: {vcpu: 0.00938, gib: 0.001257}
      c4: {vcpu: 0.02283, gib: 0.002594}
      e2: {vcpu: 0.00632, gib: 0.000847}
      f1: {vcpu: 0.001626, gib: 0}
      g1: {vcpu: 0.003231, gib: 0}
      g2: {vcpu: 0.005098, gib: 0}
      h3: {vcpu: 0.010922, gib: 0}
      local-ssd: {gib_month: 0.0255}
      local-ssd-c4: {gib_month: 0.1054}
      m1: {vcpu: 0.00438, gib: 0.000647}
      m3: {vcpu: 0.0044, gib: 0.000648}
      m4: {vcpu: 0.00376, gib: 0.00094}
      m4-ultramem-224: {vcpu: 0.065097593, gib: 0}
      n1: {vcpu: 0.00952, gib: 0.001276}
      n1-custom: {vcpu: 0.01, gib: 0.00134}
      n2: {vcpu: 0.0141, gib: 0.00189}
      n2d: {vcpu: 0.01271, gib: 0.001703}
      n4: {vcpu: 0.0066, gib: 0.00075}
      n4d: {vcpu: 0.014, gib: 0.001592}
      nvidia-l4: {gpu: 0.0778}
      t2d: {vcpu: 0.017526, gib: 0}
      z3: {vcpu: 0.026068, gib: 0}
  asia-northeast1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.040618, gib: 0, gpu: 5.96567}
      a2+nvidia-tesla-a100: {vcpu: 0.040618, gib: 0, gpu: 3.562174926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 15.723574514}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 14.802696514}
      c2: {vcpu: 0.066964, gib: 0}
      c2d: {vcpu: 0.037964, gib: 0.005084}
      c3: {vcpu: 0.04449753, gib: 0.00505718}
      c3d: {vcpu: 0.0379648, gib: 0.005084148}
      c4: {vcpu: 0.04449753, gib: 0.00505718}
      c4a: {vcpu: 0.03963041, gib: 0.00450754}
      c4d: {vcpu: 0.0419978, gib: 0.00482005}
      e2: {vcpu: 0.02802642, gib: 0.00373911}
      f1: {vcpu: 0.0092, gib: 0}
      g1: {vcpu: 0.0322, gib: 0}
      g2: {vcpu: 0.047127576, gib: 0}
      h3: {vcpu: 0.071850988, gib: 0}
      hyperdisk-extreme: {gib_month: 0.16}
      local-ssd: {gib_month: 0.104}
      local-ssd-c4: {gib_month: 0.20547}
      local-ssd-c4a: {gib_month: 0.1541}
      local-ssd-c4d: {gib_month: 0.205472}
      m1: {vcpu: 0.0426, gib: 0.0062}
      m2: {vcpu: 0.048138, gib: 0.007006}
      m3: {vcpu: 0.04469016, gib: 0.00654942}
      m4: {vcpu: 0.0237619, gib: 0.00594}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.040618, gib: 0.005419}
      n1-custom: {vcpu: 0.0426489, gib: 0.00568995}
      n2: {vcpu: 0.040618, gib: 0.005419}
      n2d: {vcpu: 0.035338, gib: 0.004715}
      n4: {vcpu: 0.0400542, gib: 0.004546068}
      n4d: {vcpu: 0.037383, gib: 0.00425}
      nvidia-l4: {gpu: 0.7192037}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.221}
      pd-standard: {gib_month: 0.052}
      t2d: {vcpu: 0.054198, gib: 0}
      z3: {vcpu: 0.132138398, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.02437, gib: 0, gpu: 2.37377}
      a2+nvidia-tesla-a100: {vcpu: 0.02437, gib: 0, gpu: 2.137235}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 3.174644}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 3.650644}
      c2: {vcpu: 0.017898, gib: 0}
      c2d: {vcpu: 0.0136, gib: 0.001821}
      c3: {vcpu: 0.00667, gib: 0.000758}
      c3d: {vcpu: 0.00505, gib: 0.000676}
      c4: {vcpu: 0.02329, gib: 0.002647}
      c4a: {vcpu: 0.02075, gib: 0.00236}
      c4d: {vcpu: 0.01763, gib: 0.00202293}
      e2: {vcpu: 0.01682, gib: 0.002243}
      f1: {vcpu: 0.000828, gib: 0}
      g1: {vcpu: 0.002898, gib: 0}
      g2: {vcpu: 0.028274, gib: 0}
      h3: {vcpu: 0.027244, gib: 0}
      local-ssd: {gib_month: 0.0624}
      local-ssd-c4: {gib_month: 0.1075}
      local-ssd-c4a: {gib_month: 0.0807}
      local-ssd-c4d: {gib_month: 0.0862}
      m1: {vcpu: 0.00627, gib: 0.000943}
      m3: {vcpu: 0.00402, gib: 0.000589}
      m4: {vcpu: 0.00352, gib: 0.000881}
      m4-ultramem-224: {vcpu: 0.048590964, gib: 0}
      n1: {vcpu: 0.0135, gib: 0.001801}
      n1-custom: {vcpu: 0.01417, gib: 0.001891}
      n2: {vcpu: 0.01066, gib: 0.001423}
      n2d: {vcpu: 0.0149, gib: 0.001988}
      n4: {vcpu: 0.02097, gib: 0.00238}
      n4d: {vcpu: 0.01285, gib: 0.001461}
      nvidia-l4: {gpu: 0.4315}
      t2d: {vcpu: 0.010566, gib: 0}
      z3: {vcpu: 0.026448, gib: 0}
  asia-northeast2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.040618, gib: 0, gpu: 5.96567}
      a2+nvidia-tesla-a100: {vcpu: 0.040618, gib: 0, gpu: 3.562174926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.099306514}
      c2: {vcpu: 0.066964, gib: 0}
      c2d: {vcpu: 0.037964, gib: 0.005084}
      c3: {vcpu: 0.04449753, gib: 0.00505718}
      c3d: {vcpu: 0.0379648, gib: 0.005084148}
      c4: {vcpu: 0.04449753, gib: 0.00505718}
      e2: {vcpu: 0.02802642, gib: 0.00373911}
      f1: {vcpu: 0.0092, gib: 0}
      g1: {vcpu: 0.0322, gib: 0}
      g2: {vcpu: 0.047127576, gib: 0}
      h3: {vcpu: 0.071850988, gib: 0}
      hyperdisk-extreme: {gib_month: 0.16}
      local-ssd: {gib_month: 0.104}
      local-ssd-c4: {gib_month: 0.20547}
      m1: {vcpu: 0.0426489, gib: 0.0062307}
      m2: {vcpu: 0.048193257, gib: 0.007040691}
      m3: {vcpu: 0.04469016, gib: 0.00654942}
      m4: {vcpu: 0.0237619, gib: 0.00594}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.040618, gib: 0.005419}
      n1-custom: {vcpu: 0.0426489, gib: 0.00568995}
      n2: {vcpu: 0.040595, gib: 0.005441}
      n2d: {vcpu: 0.035318, gib: 0.004734}
      n4: {vcpu: 0.0400542, gib: 0.004546068}
      n4d: {vcpu: 0.037383, gib: 0.00425}
      nvidia-l4: {gpu: 0.7192037}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.221}
      pd-standard: {gib_month: 0.052}
      t2d: {vcpu: 0.054254, gib: 0}
      z3: {vcpu: 0.132138398, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00369, gib: 0, gpu: 0.75334}
      a2+nvidia-tesla-a100: {vcpu: 0.00369, gib: 0, gpu: 0.32352}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.280206}
      c2: {vcpu: 0.032314, gib: 0}
      c2d: {vcpu: 0.00499, gib: 0.000669}
      c3: {vcpu: 0.00493, gib: 0.00056}
      c3d: {vcpu: 0.00505, gib: 0.000676}
      c4: {vcpu: 0.01394, gib: 0.001584}
      e2: {vcpu: 0.00735, gib: 0.00098}
      f1: {vcpu: 0.000828, gib: 0}
      g1: {vcpu: 0.008381, gib: 0}
      g2: {vcpu: 0.0047, gib: 0}
      h3: {vcpu: 0.01002, gib: 0}
      local-ssd: {gib_month: 0.02}
      local-ssd-c4: {gib_month: 0.0644}
      m1: {vcpu: 0.00384, gib: 0.000561}
      m3: {vcpu: 0.00474, gib: 0.000694}
      m4: {vcpu: 0.00352, gib: 0.000881}
      m4-ultramem-224: {vcpu: 0.035615691, gib: 0}
      n1: {vcpu: 0.0143, gib: 0.001909}
      n1-custom: {vcpu: 0.01502, gib: 0.002004}
      n2: {vcpu: 0.00998, gib: 0.001338}
      n2d: {vcpu: 0.00543, gib: 0.000728}
      n4: {vcpu: 0.01214, gib: 0.001378}
      n4d: {vcpu: 0.01221, gib: 0.001388}
      nvidia-l4: {gpu: 0.0718}
      t2d: {vcpu: 0.018192, gib: 0}
      z3: {vcpu: 0.01755, gib: 0}
  asia-northeast3:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.040618, gib: 0, gpu: 5.96567}
      a2+nvidia-tesla-a100: {vcpu: 0.040618, gib: 0, gpu: 3.562174926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.099306514}
      c2: {vcpu: 0.066964, gib: 0}
      c2d: {vcpu: 0.037964, gib: 0.005084}
      c3: {vcpu: 0.04449753, gib: 0.00505718}
      c3d: {vcpu: 0.0379648, gib: 0.005084148}
      c4: {vcpu: 0.04449753, gib: 0.00505718}
      e2: {vcpu: 0.02802642, gib: 0.00373911}
      f1: {vcpu: 0.0092, gib: 0}
      g1: {vcpu: 0.0322, gib: 0}
      g2: {vcpu: 0.047127576, gib: 0}
      h3: {vcpu: 0.071850988, gib: 0}
      hyperdisk-extreme: {gib_month: 0.143}
      local-ssd: {gib_month: 0.104}
      local-ssd-c4: {gib_month: 0.20547}
      m1: {vcpu: 0.0426489, gib: 0.0062307}
      m2: {vcpu: 0.048193257, gib: 0.007040691}
      m3: {vcpu: 0.04469016, gib: 0.00654942}
      m4: {vcpu: 0.0237619, gib: 0.00594}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.040618, gib: 0.005419}
      n1-custom: {vcpu: 0.0426489, gib: 0.00568995}
      n2: {vcpu: 0.040595, gib: 0.005441}
      n2d: {vcpu: 0.035318, gib: 0.004734}
      n4: {vcpu: 0.0400542, gib: 0.004546068}
      n4d: {vcpu: 0.037383, gib: 0.00425}
      nvidia-l4: {gpu: 0.7192037}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.221}
      pd-standard: {gib_month: 0.052}
      t2d: {vcpu: 0.054254, gib: 0}
      z3: {vcpu: 0.132138398, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.02158, gib: 0, gpu: 1.15913}
      a2+nvidia-tesla-a100: {vcpu: 0.02158, gib: 0, gpu: 1.892515}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.50124}
      c2: {vcpu: 0.01443, gib: 0}
      c2d: {vcpu: 0.0055, gib: 0.000736}
      c3: {vcpu: 0.01339, gib: 0.001521}
      c3d: {vcpu: 0.00505, gib: 0.000676}
      c4: {vcpu: 0.01664, gib: 0.001891}
      e2: {vcpu: 0.01003, gib: 0.001338}
      f1: {vcpu: 0.001342, gib: 0}
      g1: {vcpu: 0.005927, gib: 0}
      g2: {vcpu: 0.014068, gib: 0}
      h3: {vcpu: 0.01002, gib: 0}
      local-ssd: {gib_month: 0.028}
      local-ssd-c4: {gib_month: 0.0768}
      m1: {vcpu: 0.00384, gib: 0.000561}
      m3: {vcpu: 0.01223, gib: 0.001792}
      m4: {vcpu: 0.00352, gib: 0.000881}
      m4-ultramem-224: {vcpu: 0.035615691, gib: 0}
      n1: {vcpu: 0.0158, gib: 0.002108}
      n1-custom: {vcpu: 0.01659, gib: 0.002213}
      n2: {vcpu: 0.01329, gib: 0.001781}
      n2d: {vcpu: 0.00627, gib: 0.00084}
      n4: {vcpu: 0.01838, gib: 0.002086}
      n4d: {vcpu: 0.01221, gib: 0.001388}
      nvidia-l4: {gpu: 0.2146}
      t2d: {vcpu: 0.004884, gib: 0}
      z3: {vcpu: 0.01755, gib: 0}
  asia-south1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03797, gib: 0, gpu: 5.582977}
      a2+nvidia-tesla-a100: {vcpu: 0.03797, gib: 0, gpu: 3.869343684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 11.418217956}
      c2: {vcpu: 0.062698, gib: 0}
      c2d: {vcpu: 0.019512, gib: 0.002613}
      c3: {vcpu: 0.036036, gib: 0.00409552}
      c3d: {vcpu: 0.03074552, gib: 0.00411736}
      c4: {vcpu: 0.036036, gib: 0.00409552}
      c4a: {vcpu: 0.032094, gib: 0.00365}
      c4d: {vcpu: 0.0340116, gib: 0.003903482}
      e2: {vcpu: 0.0261993, gib: 0.00351072}
      f1: {vcpu: 0.0091, gib: 0}
      g1: {vcpu: 0.0308, gib: 0}
      g2: {vcpu: 0.038200909, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00763, gpu: 4.47619}
      h3: {vcpu: 0.058188, gib: 0}
      hyperdisk-extreme: {gib_month: 0.13}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1664}
      local-ssd-c4a: {gib_month: 0.1248}
      local-ssd-c4d: {gib_month: 0.1664}
      m1: {vcpu: 0.03986, gib: 0.0058512}
      m2: {vcpu: 0.0450418, gib: 0.006611856}
      m3: {vcpu: 0.036225176, gib: 0.005308862}
      m4: {vcpu: 0.0188268, gib: 0.0047071}
      m4-ultramem-224: {vcpu: 0.190665952, gib: 0}
      n1: {vcpu: 0.03797, gib: 0.005088}
      n1-custom: {vcpu: 0.0398685, gib: 0.0053424}
      n2: {vcpu: 0.03797, gib: 0.005088}
      n2d: {vcpu: 0.018151, gib: 0.002433}
      n4: {vcpu: 0.0324376, gib: 0.0036816}
      n4d: {vcpu: 0.022124, gib: 0.00252}
      nvidia-l4: {gpu: 0.582975726}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.027883, gib: 0}
      z3: {vcpu: 0.107011316, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00538, gib: 0, gpu: 0.74897}
      a2+nvidia-tesla-a100: {vcpu: 0.00538, gib: 0, gpu: 0.548385}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.677824}
      c2: {vcpu: 0.02648, gib: 0}
      c2d: {vcpu: 0.00666, gib: 0.000892}
      c3: {vcpu: 0.00572, gib: 0.00065}
      c3d: {vcpu: 0.01048, gib: 0.001404}
      c4: {vcpu: 0.01807, gib: 0.002054}
      c4a: {vcpu: 0.01131, gib: 0.001286}
      c4d: {vcpu: 0.01323, gib: 0.001519345}
      e2: {vcpu: 0.01572, gib: 0.002106}
      f1: {vcpu: 0.000819, gib: 0}
      g1: {vcpu: 0.002772, gib: 0}
      g2: {vcpu: 0.016846, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.003052, gpu: 1.79034}
      h3: {vcpu: 0.008116, gib: 0}
      local-ssd: {gib_month: 0.027}
      local-ssd-c4: {gib_month: 0.0834}
      local-ssd-c4a: {gib_month: 0.044}
      local-ssd-c4d: {gib_month: 0.0647}
      m1: {vcpu: 0.00389, gib: 0.000571}
      m3: {vcpu: 0.00327, gib: 0.00048}
      m4: {vcpu: 0.00592, gib: 0.00148}
      m4-ultramem-224: {vcpu: 0.05282999, gib: 0}
      n1: {vcpu: 0.00914, gib: 0.001225}
      n1-custom: {vcpu: 0.00959, gib: 0.001286}
      n2: {vcpu: 0.01155, gib: 0.001548}
      n2d: {vcpu: 0.00993, gib: 0.001331}
      n4: {vcpu: 0.01182, gib: 0.001341}
      n4d: {vcpu: 0.00923, gib: 0.001052}
      nvidia-l4: {gpu: 0.2571}
      t2d: {vcpu: 0.008972, gib: 0}
      z3: {vcpu: 0.016718, gib: 0}
  asia-south2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03797, gib: 0, gpu: 5.582977}
      a2+nvidia-tesla-a100: {vcpu: 0.03797, gib: 0, gpu: 3.9531696}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.1869498}
      c2: {vcpu: 0.062698, gib: 0}
      c2d: {vcpu: 0.035508, gib: 0.004755}
      c3: {vcpu: 0.03603713, gib: 0.00409565}
      c3d: {vcpu: 0.03074648, gib: 0.004117489}
      c4: {vcpu: 0.03603713, gib: 0.004095648}
      e2: {vcpu: 0.0261993, gib: 0.00351072}
      f1: {vcpu: 0.0091, gib: 0}
      g1: {vcpu: 0.0308, gib: 0}
      g2: {vcpu: 0.03820238, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.007631, gpu: 4.476329}
      h3: {vcpu: 0.058189814, gib: 0}
      hyperdisk-extreme: {gib_month: 0.15}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1664}
      m1: {vcpu: 0.03986, gib: 0.00585}
      m2: {vcpu: 0.0450418, gib: 0.0066107}
      m3: {vcpu: 0.03622657, gib: 0.00530907}
      m4: {vcpu: 0.0188268, gib: 0.0047071}
      m4-ultramem-224: {vcpu: 0.190665952, gib: 0}
      n1: {vcpu: 0.03797, gib: 0.005088}
      n1-custom: {vcpu: 0.0398685, gib: 0.0053424}
      n2: {vcpu: 0.03797, gib: 0.005088}
      n2d: {vcpu: 0.033034, gib: 0.004427}
      n4: {vcpu: 0.0324376, gib: 0.0036816}
      n4d: {vcpu: 0.030274, gib: 0.00344}
      nvidia-l4: {gpu: 0.6726643}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.050742, gib: 0}
      z3: {vcpu: 0.107014664, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00378, gib: 0, gpu: 0.58252}
      a2+nvidia-tesla-a100: {vcpu: 0.00378, gib: 0, gpu: 0.39341}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 3.847392}
      c2: {vcpu: 0.011212, gib: 0}
      c2d: {vcpu: 0.00542, gib: 0.000726}
      c3: {vcpu: 0.00496, gib: 0.000563}
      c3d: {vcpu: 0.00471, gib: 0.000631}
      c4: {vcpu: 0.0166, gib: 0.001887}
      e2: {vcpu: 0.01124, gib: 0.001507}
      f1: {vcpu: 0.000978, gib: 0}
      g1: {vcpu: 0.002772, gib: 0}
      g2: {vcpu: 0.010206, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.003052, gpu: 1.79034}
      h3: {vcpu: 0.00907, gib: 0}
      local-ssd: {gib_month: 0.0415}
      local-ssd-c4: {gib_month: 0.0767}
      m1: {vcpu: 0.00359, gib: 0.000526}
      m3: {vcpu: 0.00326, gib: 0.00048}
      m4: {vcpu: 0.0025, gib: 0.000625}
      m4-ultramem-224: {vcpu: 0.043280433, gib: 0}
      n1: {vcpu: 0.00831, gib: 0.001113}
      n1-custom: {vcpu: 0.00872, gib: 0.001169}
      n2: {vcpu: 0.00342, gib: 0.000458}
      n2d: {vcpu: 0.01739, gib: 0.002331}
      n4: {vcpu: 0.00758, gib: 0.00086}
      n4d: {vcpu: 0.01096, gib: 0.001245}
      nvidia-l4: {gpu: 0.1797}
      t2d: {vcpu: 0.008158, gib: 0}
      z3: {vcpu: 0.022384, gib: 0}
  asia-southeast1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.038999, gib: 0, gpu: 5.734492}
      a2+nvidia-tesla-a100: {vcpu: 0.038999, gib: 0, gpu: 3.545769926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.194375662}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 14.906419662}
      c2: {vcpu: 0.064396, gib: 0}
      c2d: {vcpu: 0.036471, gib: 0.004884}
      c3: {vcpu: 0.04274771, gib: 0.00485831}
      c3d: {vcpu: 0.03647187, gib: 0.004884218}
      c4: {vcpu: 0.04274771, gib: 0.004858311}
      c4a: {vcpu: 0.03807198, gib: 0.00433029}
      c4d: {vcpu: 0.0403463, gib: 0.004630506}
      e2: {vcpu: 0.02690931, gib: 0.00360594}
      f1: {vcpu: 0.0092, gib: 0}
      g1: {vcpu: 0.0311, gib: 0}
      g2: {vcpu: 0.045274332, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.007044, gpu: 4.131996}
      h3: {vcpu: 0.069025518, gib: 0}
      hyperdisk-extreme: {gib_month: 0.154}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.19739}
      local-ssd-c4a: {gib_month: 0.14804}
      local-ssd-c4d: {gib_month: 0.197392}
      m1: {vcpu: 0.0409458, gib: 0.0060099}
      m2: {vcpu: 0.046268754, gib: 0.006791187}
      m3: {vcpu: 0.04293276, gib: 0.00629187}
      m4: {vcpu: 0.022848, gib: 0.005713}
      m4-ultramem-224: {vcpu: 0.231382126, gib: 0}
      n1: {vcpu: 0.038999, gib: 0.005226}
      n1-custom: {vcpu: 0.04094895, gib: 0.0054873}
      n2: {vcpu: 0.038999, gib: 0.005226}
      n2d: {vcpu: 0.033929, gib: 0.004547}
      n4: {vcpu: 0.0384791, gib: 0.004367298}
      n4a: {vcpu: 0.03264, gib: 0.00371}
      n4d: {vcpu: 0.035913, gib: 0.00408}
      nvidia-l4: {gpu: 0.6909216}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2a: {vcpu: 0.04748, gib: 0}
      t2d: {vcpu: 0.052117, gib: 0}
      z3: {vcpu: 0.126942182, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.0234, gib: 0, gpu: 2.94702}
      a2+nvidia-tesla-a100: {vcpu: 0.0234, gib: 0, gpu: 2.12746}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 6.360518}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 6.667118}
      c2: {vcpu: 0.033452, gib: 0}
      c2d: {vcpu: 0.01511, gib: 0.002024}
      c3: {vcpu: 0.02011, gib: 0.002286}
      c3d: {vcpu: 0.01728, gib: 0.002314}
      c4: {vcpu: 0.01974, gib: 0.002244}
      c4a: {vcpu: 0.01986, gib: 0.002259}
      c4d: {vcpu: 0.01389, gib: 0.001594507}
      e2: {vcpu: 0.01405, gib: 0.001883}
      f1: {vcpu: 0.000828, gib: 0}
      g1: {vcpu: 0.00384, gib: 0}
      g2: {vcpu: 0.027168, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002818, gpu: 1.65294}
      h3: {vcpu: 0.009626, gib: 0}
      local-ssd: {gib_month: 0.0407}
      local-ssd-c4: {gib_month: 0.0912}
      local-ssd-c4a: {gib_month: 0.0772}
      local-ssd-c4d: {gib_month: 0.068}
      m1: {vcpu: 0.0048, gib: 0.001029}
      m3: {vcpu: 0.00468, gib: 0.000685}
      m4: {vcpu: 0.01256, gib: 0.003142}
      m4-ultramem-224: {vcpu: 0.106904148, gib: 0}
      n1: {vcpu: 0.00781, gib: 0.001047}
      n1-custom: {vcpu: 0.0082, gib: 0.001099}
      n2: {vcpu: 0.01519, gib: 0.002035}
      n2d: {vcpu: 0.00696, gib: 0.000933}
      n4: {vcpu: 0.01749, gib: 0.001986}
      n4a: {vcpu: 0.01438, gib: 0.001635}
      n4d: {vcpu: 0.01661, gib: 0.001887}
      nvidia-l4: {gpu: 0.4146}
      t2a: {vcpu: 0.013476, gib: 0}
      t2d: {vcpu: 0.01484, gib: 0}
      z3: {vcpu: 0.028822, gib: 0}
  asia-southeast2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.0425089, gib: 0, gpu: 6.25046}
      a2+nvidia-tesla-a100: {vcpu: 0.0425089, gib: 0, gpu: 3.864885762}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.763538114}
      c2: {vcpu: 0.07019164, gib: 0}
      c2d: {vcpu: 0.039753, gib: 0.005323}
      c3: {vcpu: 0.04659386, gib: 0.00529543}
      c3d: {vcpu: 0.03975337, gib: 0.005323667}
      c4: {vcpu: 0.04659386, gib: 0.005295429}
      e2: {vcpu: 0.029331147, gib: 0.003930474}
      f1: {vcpu: 0.010028, gib: 0}
      g1: {vcpu: 0.033899, gib: 0}
      g2: {vcpu: 0.04934781, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00789339, gpu: 4.63024696}
      h3: {vcpu: 0.075235968, gib: 0}
      hyperdisk-extreme: {gib_month: 0.15}
      local-ssd: {gib_month: 0.09592}
      local-ssd-c4: {gib_month: 0.21515}
      m1: {vcpu: 0.044630922, gib: 0.006550791}
      m2: {vcpu: 0.050432941, gib: 0.007402393}
      m3: {vcpu: 0.04679556, gib: 0.00685797}
      m4: {vcpu: 0.0265037, gib: 0.00663}
      m4-ultramem-224: {vcpu: 0.268409775, gib: 0}
      n1: {vcpu: 0.04250891, gib: 0.00569634}
      n1-custom: {vcpu: 0.04463436, gib: 0.005981157}
      n2: {vcpu: 0.04250891, gib: 0.00569634}
      n2d: {vcpu: 0.03698261, gib: 0.00495623}
      n4: {vcpu: 0.04194119, gib: 0.004760238}
      n4d: {vcpu: 0.036096, gib: 0.0041}
      nvidia-l4: {gpu: 0.7530861}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.221}
      pd-standard: {gib_month: 0.052}
      t2d: {vcpu: 0.05680753, gib: 0}
      z3: {vcpu: 0.138363576, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00538, gib: 0, gpu: 0.67867}
      a2+nvidia-tesla-a100: {vcpu: 0.00538, gib: 0, gpu: 0.489185}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.4844}
      c2: {vcpu: 0.006314, gib: 0}
      c2d: {vcpu: 0.00358, gib: 0.000479}
      c3: {vcpu: 0.00904, gib: 0.001027}
      c3d: {vcpu: 0.00528, gib: 0.000707}
      c4: {vcpu: 0.01138, gib: 0.001294}
      e2: {vcpu: 0.00617, gib: 0.000827}
      f1: {vcpu: 0.000946, gib: 0}
      g1: {vcpu: 0.003051, gib: 0}
      g2: {vcpu: 0.004904, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.003157, gpu: 1.85218}
      h3: {vcpu: 0.010466, gib: 0}
      local-ssd: {gib_month: 0.0345}
      local-ssd-c4: {gib_month: 0.0526}
      m1: {vcpu: 0.00402, gib: 0.00059}
      m3: {vcpu: 0.00592, gib: 0.000867}
      m4: {vcpu: 0.00352, gib: 0.000881}
      m4-ultramem-224: {vcpu: 0.035615691, gib: 0}
      n1: {vcpu: 0.00636, gib: 0.000852}
      n1-custom: {vcpu: 0.00668, gib: 0.000895}
      n2: {vcpu: 0.0222, gib: 0.002975}
      n2d: {vcpu: 0.01038, gib: 0.001392}
      n4: {vcpu: 0.01896, gib: 0.002152}
      n4d: {vcpu: 0.0144386, gib: 0.001642}
      nvidia-l4: {gpu: 0.0749}
      t2d: {vcpu: 0.011364, gib: 0}
      z3: {vcpu: 0.018374, gib: 0}
  asia-southeast3:
    on_demand:
      c4: {vcpu: 0.03638, gib: 0.004135}
      hyperdisk-extreme: {gib_month: 0.13125}
      local-ssd: {gib_month: 0.084}
      m3: {vcpu: 0.03654, gib: 0.00536}
      m4: {vcpu: 0.0191923, gib: 0.0048}
      m4-ultramem-224: {vcpu: 0.194364477, gib: 0}
      n4: {vcpu: 0.03275, gib: 0.003717}
      pd-balanced: {gib_month: 0.105}
      pd-extreme: {gib_month: 0.13125}
      pd-ssd: {gib_month: 0.1785}
      pd-standard: {gib_month: 0.042}
    spot:
      c4: {vcpu: 0.01121, gib: 0.001274}
      local-ssd: {gib_month: 0.0238}
      m3: {vcpu: 0.01098, gib: 0.00161}
      m4: {vcpu: 0.00561, gib: 0.001402}
      m4-ultramem-224: {vcpu: 0.054141207, gib: 0}
      n4: {vcpu: 0.0104, gib: 0.001181}
  australia-southeast1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.044856, gib: 0, gpu: 6.59778}
      a2+nvidia-tesla-a100: {vcpu: 0.044856, gib: 0, gpu: 4.199276526}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.72382445}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 14.40847445}
      c2: {vcpu: 0.074068, gib: 0}
      c2d: {vcpu: 0.041964, gib: 0.005619}
      c3: {vcpu: 0.0433125, gib: 0.0049225}
      c3d: {vcpu: 0.03695375, gib: 0.00494875}
      c4: {vcpu: 0.0433125, gib: 0.0049225}
      c4a: {vcpu: 0.03858, gib: 0.004388}
      e2: {vcpu: 0.03095064, gib: 0.00414759}
      f1: {vcpu: 0.0106, gib: 0}
      g1: {vcpu: 0.0357, gib: 0}
      g2: {vcpu: 0.045856357, gib: 0}
      h3: {vcpu: 0.0699375, gib: 0}
      hyperdisk-extreme: {gib_month: 0.156}
      local-ssd: {gib_month: 0.108}
      local-ssd-c4: {gib_month: 0.2}
      local-ssd-c4a: {gib_month: 0.15}
      m1: {vcpu: 0.047124, gib: 0.0069115}
      m2: {vcpu: 0.05325012, gib: 0.007809995}
      m3: {vcpu: 0.043484683, gib: 0.006372755}
      m4: {vcpu: 0.0237619, gib: 0.005941}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.044856, gib: 0.006011}
      n1-custom: {vcpu: 0.0470988, gib: 0.00631155}
      n2: {vcpu: 0.044856, gib: 0.006011}
      n2d: {vcpu: 0.039025, gib: 0.00523}
      n4: {vcpu: 0.0389875, gib: 0.004425}
      n4d: {vcpu: 0.036388, gib: 0.00414}
      nvidia-l4: {gpu: 0.699803785}
      pd-balanced: {gib_month: 0.135}
      pd-extreme: {gib_month: 0.169}
      pd-ssd: {gib_month: 0.23}
      pd-standard: {gib_month: 0.054}
      t2d: {vcpu: 0.059945, gib: 0}
      z3: {vcpu: 0.12861938, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00407, gib: 0, gpu: 0.67955}
      a2+nvidia-tesla-a100: {vcpu: 0.00407, gib: 0, gpu: 0.380725}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 3.43661}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 4.53431}
      c2: {vcpu: 0.040616, gib: 0}
      c2d: {vcpu: 0.0046, gib: 0.000617}
      c3: {vcpu: 0.0115, gib: 0.001307}
      c3d: {vcpu: 0.00499, gib: 0.000668}
      c4: {vcpu: 0.01913, gib: 0.002175}
      c4a: {vcpu: 0.0125, gib: 0.001421}
      e2: {vcpu: 0.01443, gib: 0.001933}
      f1: {vcpu: 0.000954, gib: 0}
      g1: {vcpu: 0.003488, gib: 0}
      g2: {vcpu: 0.005196, gib: 0}
      h3: {vcpu: 0.013306, gib: 0}
      local-ssd: {gib_month: 0.035}
      local-ssd-c4: {gib_month: 0.0884}
      local-ssd-c4a: {gib_month: 0.0486}
      m1: {vcpu: 0.00424, gib: 0.000622}
      m3: {vcpu: 0.00467, gib: 0.000684}
      m4: {vcpu: 0.00816, gib: 0.002041}
      m4-ultramem-224: {vcpu: 0.114473303, gib: 0}
      n1: {vcpu: 0.0145, gib: 0.001943}
      n1-custom: {vcpu: 0.01522, gib: 0.00204}
      n2: {vcpu: 0.01719, gib: 0.002304}
      n2d: {vcpu: 0.0169, gib: 0.002265}
      n4: {vcpu: 0.01712, gib: 0.001944}
      n4d: {vcpu: 0.0125, gib: 0.001422}
      nvidia-l4: {gpu: 0.0792}
      t2d: {vcpu: 0.01668, gib: 0}
      z3: {vcpu: 0.017098, gib: 0}
  australia-southeast2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.044856, gib: 0, gpu: 6.59778}
      a2+nvidia-tesla-a100: {vcpu: 0.044856, gib: 0, gpu: 4.67708436}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.272779828}
      c2: {vcpu: 0.074068, gib: 0}
      c2d: {vcpu: 0.041964, gib: 0.005619}
      c3: {vcpu: 0.045045, gib: 0.0051194}
      c3d: {vcpu: 0.0384319, gib: 0.0051467}
      c4: {vcpu: 0.045045, gib: 0.0051194}
      c4a: {vcpu: 0.04012, gib: 0.00456}
      e2: {vcpu: 0.026308, gib: 0.003525}
      f1: {vcpu: 0.010792, gib: 0}
      g1: {vcpu: 0.036494, gib: 0}
      g2: {vcpu: 0.047690608, gib: 0}
      h3: {vcpu: 0.072735, gib: 0}
      hyperdisk-extreme: {gib_month: 0.163}
      local-ssd: {gib_month: 0.108}
      local-ssd-c4: {gib_month: 0.208}
      local-ssd-c4a: {gib_month: 0.156}
      m1: {vcpu: 0.049416, gib: 0.007242}
      m2: {vcpu: 0.05584008, gib: 0.00818346}
      m3: {vcpu: 0.04522407, gib: 0.006627665}
      m4: {vcpu: 0.0237619, gib: 0.00594}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.044856, gib: 0.006011}
      n1-custom: {vcpu: 0.0470988, gib: 0.00631155}
      n2: {vcpu: 0.038128, gib: 0.005109}
      n2d: {vcpu: 0.033171, gib: 0.004446}
      n4: {vcpu: 0.040547, gib: 0.004602}
      n4d: {vcpu: 0.035223, gib: 0.00401}
      nvidia-l4: {gpu: 0.727795936}
      pd-balanced: {gib_month: 0.135}
      pd-extreme: {gib_month: 0.169}
      pd-ssd: {gib_month: 0.23}
      pd-standard: {gib_month: 0.054}
      t2d: {vcpu: 0.059945, gib: 0}
      z3: {vcpu: 0.13376415, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00447, gib: 0, gpu: 0.84206}
      a2+nvidia-tesla-a100: {vcpu: 0.00447, gib: 0, gpu: 0.46563}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.295308}
      c2: {vcpu: 0.016192, gib: 0}
      c2d: {vcpu: 0.00458, gib: 0.000613}
      c3: {vcpu: 0.0088, gib: 0.001001}
      c3d: {vcpu: 0.00807, gib: 0.00108}
      c4: {vcpu: 0.01653, gib: 0.001878}
      c4a: {vcpu: 0.01273, gib: 0.001447}
      e2: {vcpu: 0.01316, gib: 0.001764}
      f1: {vcpu: 0.001576, gib: 0}
      g1: {vcpu: 0.003284, gib: 0}
      g2: {vcpu: 0.006052, gib: 0}
      h3: {vcpu: 0.010134, gib: 0}
      local-ssd: {gib_month: 0.0463}
      local-ssd-c4: {gib_month: 0.0763}
      local-ssd-c4a: {gib_month: 0.0495}
      m1: {vcpu: 0.00445, gib: 0.000656}
      m3: {vcpu: 0.00596, gib: 0.000873}
      m4: {vcpu: 0.00315, gib: 0.000788}
      m4-ultramem-224: {vcpu: 0.043634295, gib: 0}
      n1: {vcpu: 0.00901, gib: 0.001208}
      n1-custom: {vcpu: 0.00946, gib: 0.001268}
      n2: {vcpu: 0.01424, gib: 0.001909}
      n2d: {vcpu: 0.0083, gib: 0.001112}
      n4: {vcpu: 0.01189, gib: 0.00135}
      n4d: {vcpu: 0.0140892, gib: 0.001602}
      nvidia-l4: {gpu: 0.0923}
      t2d: {vcpu: 0.008636, gib: 0}
      z3: {vcpu: 0.030344, gib: 0}
  europe-central2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04073, gib: 0, gpu: 5.988798}
      a2+nvidia-tesla-a100: {vcpu: 0.04073, gib: 0, gpu: 3.900793684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.145422904}
      c2: {vcpu: 0.063162, gib: 0}
      c2d: {vcpu: 0.035772, gib: 0.0048}
      c3: {vcpu: 0.0419243, gib: 0.00476473}
      c3d: {vcpu: 0.03576935, gib: 0.004790139}
      c4: {vcpu: 0.0419243, gib: 0.00476473}
      c4a: {vcpu: 0.03733863, gib: 0.00424733}
      e2: {vcpu: 0.0263922, gib: 0.00353742}
      f1: {vcpu: 0.0096, gib: 0}
      g1: {vcpu: 0.0324, gib: 0}
      g2: {vcpu: 0.044402258, gib: 0}
      h3: {vcpu: 0.067695938, gib: 0}
      hyperdisk-extreme: {gib_month: 0.15}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1936}
      local-ssd-c4a: {gib_month: 0.14519}
      m1: {vcpu: 0.0427266, gib: 0.00627095}
      m2: {vcpu: 0.048281058, gib: 0.007086173}
      m3: {vcpu: 0.04210579, gib: 0.00617068}
      m4: {vcpu: 0.0261381, gib: 0.00654}
      m4-ultramem-224: {vcpu: 0.264700957, gib: 0}
      n1: {vcpu: 0.03825, gib: 0.005127}
      n1-custom: {vcpu: 0.040162, gib: 0.0053796}
      n2: {vcpu: 0.03825, gib: 0.005127}
      n2d: {vcpu: 0.033277, gib: 0.00446}
      n4: {vcpu: 0.0377399, gib: 0.0042834}
      n4d: {vcpu: 0.035223, gib: 0.00401}
      nvidia-l4: {gpu: 0.7215558}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.051117, gib: 0}
      z3: {vcpu: 0.12449701, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00367, gib: 0, gpu: 0.75564}
      a2+nvidia-tesla-a100: {vcpu: 0.00367, gib: 0, gpu: 0.35172}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.428146}
      c2: {vcpu: 0.008742, gib: 0}
      c2d: {vcpu: 0.00479, gib: 0.000642}
      c3: {vcpu: 0.00671, gib: 0.000763}
      c3d: {vcpu: 0.00505, gib: 0.000676}
      c4: {vcpu: 0.01334, gib: 0.001516}
      c4a: {vcpu: 0.01491, gib: 0.001696}
      e2: {vcpu: 0.00757, gib: 0.001015}
      f1: {vcpu: 0.000889, gib: 0}
      g1: {vcpu: 0.00299, gib: 0}
      g2: {vcpu: 0.0047, gib: 0}
      h3: {vcpu: 0.027334, gib: 0}
      local-ssd: {gib_month: 0.0455}
      local-ssd-c4: {gib_month: 0.0616}
      local-ssd-c4a: {gib_month: 0.058}
      m1: {vcpu: 0.00384, gib: 0.000564}
      m3: {vcpu: 0.00737, gib: 0.00108}
      m4: {vcpu: 0.00347, gib: 0.000868}
      m4-ultramem-224: {vcpu: 0.047968881, gib: 0}
      n1: {vcpu: 0.00909, gib: 0.001218}
      n1-custom: {vcpu: 0.00954, gib: 0.001279}
      n2: {vcpu: 0.01106, gib: 0.001483}
      n2d: {vcpu: 0.0193, gib: 0.002587}
      n4: {vcpu: 0.01756, gib: 0.001993}
      n4d: {vcpu: 0.0127, gib: 0.001446}
      nvidia-l4: {gpu: 0.0764}
      t2d: {vcpu: 0.024028, gib: 0}
      z3: {vcpu: 0.024014, gib: 0}
  europe-north1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.034806, gib: 0, gpu: 5.118089}
      a2+nvidia-tesla-a100: {vcpu: 0.034806, gib: 0, gpu: 3.330348}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.089039044}
      c2: {vcpu: 0.057472, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.03815312, gib: 0.00433613}
      c3d: {vcpu: 0.03255182, gib: 0.004359255}
      c4: {vcpu: 0.03815312, gib: 0.004336132}
      c4a: {vcpu: 0.03397995, gib: 0.00386486}
      e2: {vcpu: 0.02401614, gib: 0.00321816}
      f1: {vcpu: 0.0084, gib: 0}
      g1: {vcpu: 0.0283, gib: 0}
      g2: {vcpu: 0.040408176, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.061606544, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.17618}
      local-ssd-c4a: {gib_month: 0.13213}
      m1: {vcpu: 0.036542, gib: 0.005364}
      m2: {vcpu: 0.04129246, gib: 0.00606132}
      m3: {vcpu: 0.03831828, gib: 0.00561561}
      m4: {vcpu: 0.0219341, gib: 0.00548}
      m4-ultramem-224: {vcpu: 0.22212536, gib: 0}
      n1: {vcpu: 0.034806, gib: 0.004664}
      n1-custom: {vcpu: 0.0365463, gib: 0.0048972}
      n2: {vcpu: 0.034806, gib: 0.004664}
      n2d: {vcpu: 0.030281, gib: 0.004058}
      n4: {vcpu: 0.03434331, gib: 0.003897894}
      n4d: {vcpu: 0.032053, gib: 0.00364}
      nvidia-l4: {gpu: 0.6166603}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.046513, gib: 0}
      z3: {vcpu: 0.113298238, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00315, gib: 0, gpu: 0.64604}
      a2+nvidia-tesla-a100: {vcpu: 0.00315, gib: 0, gpu: 0.30117}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.221438}
      c2: {vcpu: 0.027004, gib: 0}
      c2d: {vcpu: 0.00293, gib: 0.000392}
      c3: {vcpu: 0.00916, gib: 0.001041}
      c3d: {vcpu: 0.01589, gib: 0.002128}
      c4: {vcpu: 0.01083, gib: 0.001231}
      c4a: {vcpu: 0.00806, gib: 0.000916}
      e2: {vcpu: 0.00639, gib: 0.000856}
      f1: {vcpu: 0.000756, gib: 0}
      g1: {vcpu: 0.002551, gib: 0}
      g2: {vcpu: 0.00401, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.02334, gib: 0}
      local-ssd: {gib_month: 0.0528}
      local-ssd-c4: {gib_month: 0.05}
      local-ssd-c4a: {gib_month: 0.0313}
      m1: {vcpu: 0.00471, gib: 0.000692}
      m3: {vcpu: 0.00345, gib: 0.000505}
      m4: {vcpu: 0.00291, gib: 0.000728}
      m4-ultramem-224: {vcpu: 0.029481903, gib: 0}
      n1: {vcpu: 0.01087, gib: 0.001456}
      n1-custom: {vcpu: 0.01141, gib: 0.001529}
      n2: {vcpu: 0.01638, gib: 0.002196}
      n2d: {vcpu: 0.01024, gib: 0.001372}
      n4: {vcpu: 0.01434865, gib: 0.001630509}
      n4d: {vcpu: 0.01104, gib: 0.001254}
      nvidia-l4: {gpu: 0.0612}
      t2d: {vcpu: 0.01312, gib: 0}
      z3: {vcpu: 0.015044, gib: 0}
  europe-north2:
    on_demand:
      c2: {vcpu: 0.0548121, gib: 0}
      c3d: {vcpu: 0.03104115, gib: 0.00415695}
      c4: {vcpu: 0.0363825, gib: 0.0041349}
      c4a: {vcpu: 0.0324, gib: 0.003686}
      e2: {vcpu: 0.02290217, gib: 0.003069707}
      f1: {vcpu: 0.00798, gib: 0}
      g1: {vcpu: 0.026985, gib: 0}
      hyperdisk-extreme: {gib_month: 0.125}
      local-ssd: {gib_month: 0.084}
      local-ssd-c4: {gib_month: 0.168}
      local-ssd-c4a: {gib_month: 0.126}
      m1: {vcpu: 0.03654, gib: 0.005355}
      m2: {vcpu: 0.0412902, gib: 0.00605115}
      m4: {vcpu: 0.0212029, gib: 0.0053}
      m4-ultramem-224: {vcpu: 0.214727724, gib: 0}
      n1-custom: {vcpu: 0.03485113, gib: 0.0046683}
      n4: {vcpu: 0.0327495, gib: 0.003717}
      n4d: {vcpu: 0.030566, gib: 0.00348}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      z3: {vcpu: 0.10804027, gib: 0}
    spot:
      c2: {vcpu: 0.00493, gib: 0}
      c3d: {vcpu: 0.0069, gib: 0.000924}
      c4: {vcpu: 0.01642, gib: 0.001866}
      c4a: {vcpu: 0.0139, gib: 0.001581}
      e2: {vcpu: 0.00562, gib: 0.000754}
      f1: {vcpu: 0.001219, gib: 0}
      g1: {vcpu: 0.002429, gib: 0}
      local-ssd: {gib_month: 0.0342}
      local-ssd-c4: {gib_month: 0.0758}
      local-ssd-c4a: {gib_month: 0.0541}
      m1: {vcpu: 0.00329, gib: 0.000482}
      m4: {vcpu: 0.00291, gib: 0.000728}
      m4-ultramem-224: {vcpu: 0.048696577, gib: 0}
      n1: {vcpu: 0.006636, gib: 0.00088935}
      n1-custom: {vcpu: 0.0069615, gib: 0.00093765}
      n4: {vcpu: 0.01236, gib: 0.001403}
      n4d: {vcpu: 0.0105, gib: 0.001195}
      z3: {vcpu: 0.0432159, gib: 0}
  europe-southwest1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03730098, gib: 0, gpu: 5.4850762}
      a2+nvidia-tesla-a100: {vcpu: 0.03730098, gib: 0, gpu: 3.8869821}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.955288874}
      c2: {vcpu: 0.06159836, gib: 0}
      c2d: {vcpu: 0.03488434, gib: 0.00467162}
      c3: {vcpu: 0.040887, gib: 0.00464684}
      c3d: {vcpu: 0.03488434, gib: 0.00467162}
      c4: {vcpu: 0.040887, gib: 0.00464684}
      c4a: {vcpu: 0.036415, gib: 0.004142}
      e2: {vcpu: 0.025738, gib: 0.00345}
      f1: {vcpu: 0.008968, gib: 0}
      g1: {vcpu: 0.030326, gib: 0}
      g2: {vcpu: 0.043303646, gib: 0}
      h3: {vcpu: 0.066021, gib: 0}
      hyperdisk-extreme: {gib_month: 0.148}
      local-ssd: {gib_month: 0.0944}
      local-ssd-c4: {gib_month: 0.1888}
      local-ssd-c4a: {gib_month: 0.1416}
      m1: {vcpu: 0.041064, gib: 0.006018}
      m2: {vcpu: 0.04640232, gib: 0.00680034}
      m3: {vcpu: 0.041064, gib: 0.006018}
      m4: {vcpu: 0.0219341, gib: 0.005484}
      m4-ultramem-224: {vcpu: 0.22212536, gib: 0}
      n1: {vcpu: 0.03730098, gib: 0.00499966}
      n1-custom: {vcpu: 0.03916603, gib: 0.005249643}
      n2: {vcpu: 0.03730098, gib: 0.00499966}
      n2d: {vcpu: 0.03245236, gib: 0.00434948}
      n4: {vcpu: 0.0368042, gib: 0.0041772}
      n4d: {vcpu: 0.032021, gib: 0.00364}
      nvidia-l4: {gpu: 0.6608475}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.2006}
      pd-standard: {gib_month: 0.0472}
      t2d: {vcpu: 0.04985028, gib: 0}
      z3: {vcpu: 0.121416692, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.0037, gib: 0, gpu: 1.41072}
      a2+nvidia-tesla-a100: {vcpu: 0.0037, gib: 0, gpu: 0.38556}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.176252}
      c2: {vcpu: 0.005546, gib: 0}
      c2d: {vcpu: 0.00545, gib: 0.000729}
      c3: {vcpu: 0.00368, gib: 0.000418}
      c3d: {vcpu: 0.00465, gib: 0.000622}
      c4: {vcpu: 0.01213, gib: 0.001378}
      c4a: {vcpu: 0.01564, gib: 0.001779}
      e2: {vcpu: 0.01344, gib: 0.001801}
      f1: {vcpu: 0.001371, gib: 0}
      g1: {vcpu: 0.002743, gib: 0}
      g2: {vcpu: 0.007372, gib: 0}
      h3: {vcpu: 0.015714, gib: 0}
      local-ssd: {gib_month: 0.0191}
      local-ssd-c4: {gib_month: 0.056}
      local-ssd-c4a: {gib_month: 0.0608}
      m1: {vcpu: 0.0037, gib: 0.000547}
      m3: {vcpu: 0.00533, gib: 0.000781}
      m4: {vcpu: 0.00291, gib: 0.000728}
      m4-ultramem-224: {vcpu: 0.029481903, gib: 0}
      n1: {vcpu: 0.00337, gib: 0.000451}
      n1-custom: {vcpu: 0.00354, gib: 0.000474}
      n2: {vcpu: 0.00843, gib: 0.00113}
      n2d: {vcpu: 0.01947, gib: 0.00261}
      n4: {vcpu: 0.00936, gib: 0.001062}
      n4d: {vcpu: 0.0128084, gib: 0.001456}
      nvidia-l4: {gpu: 0.1125}
      t2d: {vcpu: 0.006314, gib: 0}
      z3: {vcpu: 0.016116, gib: 0}
  europe-west1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.034773, gib: 0, gpu: 5.117579}
      a2+nvidia-tesla-a100: {vcpu: 0.034773, gib: 0, gpu: 3.330093}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.089039044}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 12.692139044}
      c2: {vcpu: 0.057425, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.03815312, gib: 0.00433613}
      c3d: {vcpu: 0.03255182, gib: 0.004359255}
      c4: {vcpu: 0.03815312, gib: 0.004336132}
      c4a: {vcpu: 0.03397995, gib: 0.00386486}
      c4d: {vcpu: 0.0360098, gib: 0.004132812}
      e2: {vcpu: 0.02399337, gib: 0.00321609}
      f1: {vcpu: 0.0086, gib: 0}
      g1: {vcpu: 0.0285, gib: 0}
      g2: {vcpu: 0.040408176, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.061606544, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.17618}
      local-ssd-c4a: {gib_month: 0.13213}
      local-ssd-c4d: {gib_month: 0.176176}
      m1: {vcpu: 0.03831345, gib: 0.0056258}
      m2: {vcpu: 0.043294198, gib: 0.006357154}
      m3: {vcpu: 0.03831828, gib: 0.00561561}
      m4: {vcpu: 0.0208374, gib: 0.00521}
      m4-ultramem-224: {vcpu: 0.211018879, gib: 0}
      n1: {vcpu: 0.034773, gib: 0.004661}
      n1-custom: {vcpu: 0.03651165, gib: 0.00489405}
      n2: {vcpu: 0.034773, gib: 0.004661}
      n2d: {vcpu: 0.030253, gib: 0.004055}
      n4: {vcpu: 0.03434331, gib: 0.003897894}
      n4a: {vcpu: 0.02914, gib: 0.00331}
      n4d: {vcpu: 0.032053, gib: 0.00364}
      nvidia-l4: {gpu: 0.6166603}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2d: {vcpu: 0.046473, gib: 0}
      z3: {vcpu: 0.134793104, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00856, gib: 0, gpu: 0.76946}
      a2+nvidia-tesla-a100: {vcpu: 0.00856, gib: 0, gpu: 0.81998}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.714302}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 4.969102}
      c2: {vcpu: 0.029726, gib: 0}
      c2d: {vcpu: 0.00417, gib: 0.000559}
      c3: {vcpu: 0.01457, gib: 0.001656}
      c3d: {vcpu: 0.00839, gib: 0.001124}
      c4: {vcpu: 0.02092, gib: 0.002377}
      c4a: {vcpu: 0.0122, gib: 0.001388}
      c4d: {vcpu: 0.01786, gib: 0.002050847}
      e2: {vcpu: 0.01162, gib: 0.001558}
      f1: {vcpu: 0.000826, gib: 0}
      g1: {vcpu: 0.003239, gib: 0}
      g2: {vcpu: 0.018564, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.02334, gib: 0}
      local-ssd: {gib_month: 0.0428}
      local-ssd-c4: {gib_month: 0.0966}
      local-ssd-c4a: {gib_month: 0.0475}
      local-ssd-c4d: {gib_month: 0.0874}
      m1: {vcpu: 0.00632, gib: 0.000928}
      m3: {vcpu: 0.01228, gib: 0.0018}
      m4: {vcpu: 0.01146, gib: 0.002866}
      m4-ultramem-224: {vcpu: 0.097507253, gib: 0}
      n1: {vcpu: 0.0145, gib: 0.001944}
      n1-custom: {vcpu: 0.01523, gib: 0.002041}
      n2: {vcpu: 0.00763, gib: 0.001023}
      n2d: {vcpu: 0.01313, gib: 0.00176}
      n4: {vcpu: 0.00506, gib: 0.000574}
      n4a: {vcpu: 0.01285, gib: 0.00146}
      n4d: {vcpu: 0.01483, gib: 0.001684}
      nvidia-l4: {gpu: 0.2832}
      t2d: {vcpu: 0.013902, gib: 0}
      z3: {vcpu: 0.0453, gib: 0}
  europe-west10:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04868094, gib: 0, gpu: 7.1584896}
      a2+nvidia-tesla-a100: {vcpu: 0.04868094, gib: 0, gpu: 5.0728413}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 16.907751996}
      c2: {vcpu: 0.06725482, gib: 0}
      c2d: {vcpu: 0.0380879, gib: 0.00510002}
      c3: {vcpu: 0.040885, gib: 0.00464664}
      c3d: {vcpu: 0.0348828, gib: 0.00467141}
      c4: {vcpu: 0.040885, gib: 0.00464664}
      e2: {vcpu: 0.02810463, gib: 0.00376612}
      f1: {vcpu: 0.0096, gib: 0}
      g1: {vcpu: 0.032399, gib: 0}
      g2: {vcpu: 0.04325088, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00704, gpu: 4.1319}
      h3: {vcpu: 0.0660179, gib: 0}
      hyperdisk-extreme: {gib_month: 0.1925}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1888}
      m1: {vcpu: 0.042729, gib: 0.006271}
      m2: {vcpu: 0.04828376, gib: 0.00708618}
      m3: {vcpu: 0.041014, gib: 0.006011}
      m4: {vcpu: 0.0219341, gib: 0.00548}
      m4-ultramem-224: {vcpu: 0.22212536, gib: 0}
      n1: {vcpu: 0.04073134, gib: 0.00545815}
      n1-custom: {vcpu: 0.04276791, gib: 0.005731053}
      n2: {vcpu: 0.04073134, gib: 0.00545815}
      n2d: {vcpu: 0.03543682, gib: 0.00474777}
      n4d: {vcpu: 0.03435, gib: 0.00391}
      nvidia-l4: {gpu: 0.862462}
      pd-balanced: {gib_month: 0.154}
      pd-extreme: {gib_month: 0.1925}
      pd-ssd: {gib_month: 0.2618}
      pd-standard: {gib_month: 0.0616}
      t2d: {vcpu: 0.0544279, gib: 0}
      z3: {vcpu: 0.13479308, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00828, gib: 0, gpu: 2.3725}
      a2+nvidia-tesla-a100: {vcpu: 0.00828, gib: 0, gpu: 0.86265}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.817932}
      c2: {vcpu: 0.006052, gib: 0}
      c2d: {vcpu: 0.00343, gib: 0.000459}
      c3: {vcpu: 0.00526, gib: 0.000597}
      c3d: {vcpu: 0.00545, gib: 0.00073}
      c4: {vcpu: 0.02027, gib: 0.002304}
      e2: {vcpu: 0.00452, gib: 0.000605}
      f1: {vcpu: 0.0015, gib: 0}
      g1: {vcpu: 0.003579, gib: 0}
      g2: {vcpu: 0.005608, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00282, gpu: 1.65295}
      h3: {vcpu: 0.020524, gib: 0}
      local-ssd: {gib_month: 0.0272}
      local-ssd-c4: {gib_month: 0.0936}
      m1: {vcpu: 0.00513, gib: 0.000753}
      m3: {vcpu: 0.00644, gib: 0.000943}
      m4: {vcpu: 0.00397, gib: 0.000993}
      m4-ultramem-224: {vcpu: 0.029481903, gib: 0}
      n1: {vcpu: 0.00367, gib: 0.000491}
      n1-custom: {vcpu: 0.00385, gib: 0.000516}
      n2: {vcpu: 0.00788, gib: 0.001055}
      n2d: {vcpu: 0.00469, gib: 0.000628}
      n4d: {vcpu: 0.0118, gib: 0.001343}
      nvidia-l4: {gpu: 0.1119}
      t2d: {vcpu: 0.007202, gib: 0}
      z3: {vcpu: 0.02103, gib: 0}
  europe-west12:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04077819, gib: 0, gpu: 5.9963971}
      a2+nvidia-tesla-a100: {vcpu: 0.04077819, gib: 0, gpu: 4.24932805}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 14.162984846}
      c2: {vcpu: 0.06734058, gib: 0}
      c2d: {vcpu: 0.03813627, gib: 0.00510711}
      c3: {vcpu: 0.0446985, gib: 0.00508002}
      c3d: {vcpu: 0.03813627, gib: 0.00510711}
      c4: {vcpu: 0.0446985, gib: 0.00508002}
      e2: {vcpu: 0.02813695, gib: 0.003771354}
      f1: {vcpu: 0.0096, gib: 0}
      g1: {vcpu: 0.0324, gib: 0}
      g2: {vcpu: 0.047340426, gib: 0}
      h3: {vcpu: 0.0721755, gib: 0}
      hyperdisk-extreme: {gib_month: 0.161}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.2064}
      m1: {vcpu: 0.0427266, gib: 0.00627095}
      m2: {vcpu: 0.048281058, gib: 0.007086173}
      m3: {vcpu: 0.044892, gib: 0.006579}
      m4: {vcpu: 0.022848, gib: 0.00571}
      m4-ultramem-224: {vcpu: 0.231382126, gib: 0}
      n1: {vcpu: 0.04077819, gib: 0.00546573}
      n1-custom: {vcpu: 0.0428171, gib: 0.005739017}
      n2: {vcpu: 0.04077819, gib: 0.00546573}
      n2d: {vcpu: 0.03547758, gib: 0.00475494}
      n4d: {vcpu: 0.037552, gib: 0.00427}
      nvidia-l4: {gpu: 0.7224519}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.0516}
      t2d: {vcpu: 0.05449734, gib: 0}
      z3: {vcpu: 0.134793144, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00407, gib: 0, gpu: 1.92195}
      a2+nvidia-tesla-a100: {vcpu: 0.00407, gib: 0, gpu: 0.423925}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.275512}
      c2: {vcpu: 0.00611202, gib: 0}
      c2d: {vcpu: 0.0048, gib: 0.000642}
      c3: {vcpu: 0.0045, gib: 0.000511}
      c3d: {vcpu: 0.0069, gib: 0.000924}
      c4: {vcpu: 0.00988, gib: 0.001123}
      e2: {vcpu: 0.00709, gib: 0.00095}
      f1: {vcpu: 0.001499, gib: 0}
      g1: {vcpu: 0.002996, gib: 0}
      g2: {vcpu: 0.004714, gib: 0}
      h3: {vcpu: 0.013738, gib: 0}
      local-ssd: {gib_month: 0.0245}
      local-ssd-c4: {gib_month: 0.0456}
      m1: {vcpu: 0.00387, gib: 0.000567}
      m3: {vcpu: 0.00406, gib: 0.000596}
      m4: {vcpu: 0.00303, gib: 0.000758}
      m4-ultramem-224: {vcpu: 0.052476155, gib: 0}
      n1: {vcpu: 0.00512, gib: 0.000687}
      n1-custom: {vcpu: 0.00538, gib: 0.000721}
      n2: {vcpu: 0.00694, gib: 0.00093}
      n2d: {vcpu: 0.00545, gib: 0.000731}
      n4d: {vcpu: 0.01292, gib: 0.001469}
      nvidia-l4: {gpu: 0.072}
      t2d: {vcpu: 0.010568, gib: 0}
      z3: {vcpu: 0.030114, gib: 0}
  europe-west2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04073, gib: 0, gpu: 5.988798}
      a2+nvidia-tesla-a100: {vcpu: 0.04073, gib: 0, gpu: 3.900793684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.516128712}
      c2: {vcpu: 0.067253, gib: 0}
      c2d: {vcpu: 0.038088, gib: 0.0051}
      c3: {vcpu: 0.039501, gib: 0.00448932}
      c3d: {vcpu: 0.03370182, gib: 0.00451326}
      c4: {vcpu: 0.039501, gib: 0.00448932}
      c4a: {vcpu: 0.03518, gib: 0.004001}
      c4d: {vcpu: 0.037282, gib: 0.004278817}
      c4n: {vcpu: 0.0632, gib: 0.007183}
      e2: {vcpu: 0.0281037, gib: 0.00376602}
      f1: {vcpu: 0.0096, gib: 0}
      g1: {vcpu: 0.0324, gib: 0}
      g2: {vcpu: 0.041783835, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.007044, gpu: 4.131996}
      h3: {vcpu: 0.063783, gib: 0}
      hyperdisk-extreme: {gib_month: 0.143}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1824}
      local-ssd-c4a: {gib_month: 0.1368}
      local-ssd-c4d: {gib_month: 0.1824}
      m1: {vcpu: 0.0427266, gib: 0.00627095}
      m2: {vcpu: 0.048281058, gib: 0.007086173}
      m3: {vcpu: 0.039622794, gib: 0.005806788}
      m4: {vcpu: 0.0221169, gib: 0.00553}
      m4-ultramem-224: {vcpu: 0.22398449, gib: 0}
      n1: {vcpu: 0.04073, gib: 0.005458}
      n1-custom: {vcpu: 0.0427665, gib: 0.0057309}
      n2: {vcpu: 0.04073, gib: 0.005458}
      n2d: {vcpu: 0.035435, gib: 0.004748}
      n4: {vcpu: 0.0355566, gib: 0.0040356}
      n4a: {vcpu: 0.03016, gib: 0.00343}
      n4d: {vcpu: 0.033185, gib: 0.00377}
      nvidia-l4: {gpu: 0.637653962}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.054427, gib: 0}
      z3: {vcpu: 0.117300866, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00367, gib: 0, gpu: 0.75564}
      a2+nvidia-tesla-a100: {vcpu: 0.00367, gib: 0, gpu: 0.35172}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.263844}
      c2: {vcpu: 0.016022, gib: 0}
      c2d: {vcpu: 0.01341, gib: 0.001795}
      c3: {vcpu: 0.0237, gib: 0.002694}
      c3d: {vcpu: 0.01487, gib: 0.001991}
      c4: {vcpu: 0.01453, gib: 0.001651}
      c4a: {vcpu: 0.01589, gib: 0.001807}
      c4d: {vcpu: 0.01354, gib: 0.001553704}
      c4n: {vcpu: 0.025281, gib: 0.0028733}
      e2: {vcpu: 0.00891, gib: 0.001194}
      f1: {vcpu: 0.000901, gib: 0}
      g1: {vcpu: 0.002916, gib: 0}
      g2: {vcpu: 0.02507, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002818, gpu: 1.65294}
      h3: {vcpu: 0.008904, gib: 0}
      local-ssd: {gib_month: 0.0423}
      local-ssd-c4: {gib_month: 0.0671}
      local-ssd-c4a: {gib_month: 0.0618}
      local-ssd-c4d: {gib_month: 0.0662}
      m1: {vcpu: 0.00384, gib: 0.000564}
      m3: {vcpu: 0.00423, gib: 0.00062}
      m4: {vcpu: 0.00484, gib: 0.00121}
      m4-ultramem-224: {vcpu: 0.089364551, gib: 0}
      n1: {vcpu: 0.01062, gib: 0.001423}
      n1-custom: {vcpu: 0.01115, gib: 0.001495}
      n2: {vcpu: 0.00824, gib: 0.001104}
      n2d: {vcpu: 0.01418, gib: 0.0019}
      n4: {vcpu: 0.01256, gib: 0.001426}
      n4a: {vcpu: 0.01328, gib: 0.00151}
      n4d: {vcpu: 0.01322, gib: 0.001502}
      nvidia-l4: {gpu: 0.3826}
      t2d: {vcpu: 0.010936, gib: 0}
      z3: {vcpu: 0.035976, gib: 0}
  europe-west3:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04073, gib: 0, gpu: 5.988798}
      a2+nvidia-tesla-a100: {vcpu: 0.04073, gib: 0, gpu: 3.900793684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.955288874}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 13.601608874}
      c2: {vcpu: 0.067253, gib: 0}
      c2d: {vcpu: 0.038088, gib: 0.0051}
      c3: {vcpu: 0.040887, gib: 0.00464684}
      c3d: {vcpu: 0.03488434, gib: 0.00467162}
      c4: {vcpu: 0.040887, gib: 0.00464684}
      c4a: {vcpu: 0.036415, gib: 0.004142}
      c4d: {vcpu: 0.0385901, gib: 0.004428951}
      e2: {vcpu: 0.0281037, gib: 0.00376602}
      f1: {vcpu: 0.0096, gib: 0}
      g1: {vcpu: 0.0324, gib: 0}
      g2: {vcpu: 0.043249936, gib: 0}
      h3: {vcpu: 0.066021, gib: 0}
      hyperdisk-extreme: {gib_month: 0.148}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.1888}
      local-ssd-c4a: {gib_month: 0.1416}
      local-ssd-c4d: {gib_month: 0.1888}
      m1: {vcpu: 0.0427266, gib: 0.00627095}
      m2: {vcpu: 0.048281058, gib: 0.007086173}
      m3: {vcpu: 0.041013067, gib: 0.006010535}
      m4: {vcpu: 0.0208374, gib: 0.0052098}
      m4-ultramem-224: {vcpu: 0.211018879, gib: 0}
      n1: {vcpu: 0.04073, gib: 0.005458}
      n1-custom: {vcpu: 0.0427665, gib: 0.0057309}
      n2: {vcpu: 0.04073, gib: 0.005458}
      n2d: {vcpu: 0.035435, gib: 0.004748}
      n4: {vcpu: 0.0368042, gib: 0.0041772}
      n4a: {vcpu: 0.03122, gib: 0.00355}
      n4d: {vcpu: 0.03435, gib: 0.00391}
      nvidia-l4: {gpu: 0.660027786}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.054427, gib: 0}
      z3: {vcpu: 0.121416692, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00538, gib: 0, gpu: 0.79457}
      a2+nvidia-tesla-a100: {vcpu: 0.00538, gib: 0, gpu: 0.515285}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 5.297614}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 6.564414}
      c2: {vcpu: 0.016928, gib: 0}
      c2d: {vcpu: 0.01008, gib: 0.001349}
      c3: {vcpu: 0.01449, gib: 0.001647}
      c3d: {vcpu: 0.01813, gib: 0.002429}
      c4: {vcpu: 0.01628, gib: 0.001851}
      c4a: {vcpu: 0.0124, gib: 0.001411}
      c4d: {vcpu: 0.01907, gib: 0.00218936}
      e2: {vcpu: 0.01365, gib: 0.001829}
      f1: {vcpu: 0.003466, gib: 0}
      g1: {vcpu: 0.002916, gib: 0}
      g2: {vcpu: 0.02595, gib: 0}
      h3: {vcpu: 0.009208, gib: 0}
      local-ssd: {gib_month: 0.0528}
      local-ssd-c4: {gib_month: 0.0752}
      local-ssd-c4a: {gib_month: 0.0482}
      local-ssd-c4d: {gib_month: 0.0933}
      m1: {vcpu: 0.00478, gib: 0.000702}
      m3: {vcpu: 0.00425, gib: 0.000623}
      m4: {vcpu: 0.0099, gib: 0.002475}
      m4-ultramem-224: {vcpu: 0.100186787, gib: 0}
      n1: {vcpu: 0.01432, gib: 0.001918}
      n1-custom: {vcpu: 0.01503, gib: 0.002014}
      n2: {vcpu: 0.01621, gib: 0.002172}
      n2d: {vcpu: 0.02126, gib: 0.002849}
      n4: {vcpu: 0.01692, gib: 0.00192}
      n4a: {vcpu: 0.01375, gib: 0.001563}
      n4d: {vcpu: 0.0151, gib: 0.001718}
      nvidia-l4: {gpu: 0.396}
      t2d: {vcpu: 0.02006, gib: 0}
      z3: {vcpu: 0.027556, gib: 0}
  europe-west4:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.034802, gib: 0, gpu: 5.118089}
      a2+nvidia-tesla-a100: {vcpu: 0.034802, gib: 0, gpu: 3.330348}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.977148938}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 14.689192938}
      c2: {vcpu: 0.057468, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.0363825, gib: 0.0041349}
      c3d: {vcpu: 0.03104115, gib: 0.00415695}
      c4: {vcpu: 0.0363825, gib: 0.0041349}
      c4a: {vcpu: 0.0324, gib: 0.003686}
      c4d: {vcpu: 0.0343387, gib: 0.003941016}
      e2: {vcpu: 0.02401338, gib: 0.00321816}
      f1: {vcpu: 0.0084, gib: 0}
      g1: {vcpu: 0.0283, gib: 0}
      g2: {vcpu: 0.03857144, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.0587475, gib: 0}
      hyperdisk-extreme: {gib_month: 0.131}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.168}
      local-ssd-c4a: {gib_month: 0.126}
      local-ssd-c4d: {gib_month: 0.168}
      m1: {vcpu: 0.036542, gib: 0.005364}
      m2: {vcpu: 0.04129246, gib: 0.00606132}
      m3: {vcpu: 0.03657654, gib: 0.005360355}
      m4: {vcpu: 0.0208374, gib: 0.0052098}
      m4-ultramem-224: {vcpu: 0.211018879, gib: 0}
      n1: {vcpu: 0.034802, gib: 0.004664}
      n1-custom: {vcpu: 0.0365421, gib: 0.0048972}
      n2: {vcpu: 0.034802, gib: 0.004664}
      n2d: {vcpu: 0.030278, gib: 0.004058}
      n4: {vcpu: 0.0327495, gib: 0.003717}
      n4a: {vcpu: 0.02778, gib: 0.00316}
      n4d: {vcpu: 0.030566, gib: 0.00348}
      nvidia-l4: {gpu: 0.588630286}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2a: {vcpu: 0.04044409, gib: 0}
      t2d: {vcpu: 0.04651, gib: 0}
      z3: {vcpu: 0.10804027, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01572, gib: 0, gpu: 2.73119}
      a2+nvidia-tesla-a100: {vcpu: 0.01572, gib: 0, gpu: 1.504195}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 5.464094}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 5.729694}
      c2: {vcpu: 0.026268, gib: 0}
      c2d: {vcpu: 0.01256, gib: 0.001682}
      c3: {vcpu: 0.01536, gib: 0.001746}
      c3d: {vcpu: 0.01624, gib: 0.002176}
      c4: {vcpu: 0.01313, gib: 0.001492}
      c4a: {vcpu: 0.00511, gib: 0.000581}
      c4d: {vcpu: 0.01368, gib: 0.001570884}
      e2: {vcpu: 0.01148, gib: 0.001538}
      f1: {vcpu: 0.000869, gib: 0}
      g1: {vcpu: 0.004315, gib: 0}
      g2: {vcpu: 0.02024, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.01776, gib: 0}
      local-ssd: {gib_month: 0.0494}
      local-ssd-c4: {gib_month: 0.0606}
      local-ssd-c4a: {gib_month: 0.0199}
      local-ssd-c4d: {gib_month: 0.0669}
      m1: {vcpu: 0.00398, gib: 0.000584}
      m3: {vcpu: 0.00332, gib: 0.000487}
      m4: {vcpu: 0.0094, gib: 0.002351}
      m4-ultramem-224: {vcpu: 0.095163042, gib: 0}
      n1: {vcpu: 0.02022, gib: 0.00271}
      n1-custom: {vcpu: 0.02124, gib: 0.002846}
      n2: {vcpu: 0.01265, gib: 0.001696}
      n2d: {vcpu: 0.0106, gib: 0.00142}
      n4: {vcpu: 0.00735, gib: 0.000834}
      n4a: {vcpu: 0.01167, gib: 0.001327}
      n4d: {vcpu: 0.01215, gib: 0.001384}
      nvidia-l4: {gpu: 0.3089}
      t2a: {vcpu: 0.024148, gib: 0}
      t2d: {vcpu: 0.015364, gib: 0}
      z3: {vcpu: 0.014876, gib: 0}
  europe-west6:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.044231, gib: 0, gpu: 6.502751}
      a2+nvidia-tesla-a100: {vcpu: 0.044231, gib: 0, gpu: 4.276047442}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 15.358600116}
      c2: {vcpu: 0.068386, gib: 0}
      c2d: {vcpu: 0.038729, gib: 0.005186}
      c3: {vcpu: 0.04539392, gib: 0.00515851}
      c3d: {vcpu: 0.03872959, gib: 0.005186566}
      c4: {vcpu: 0.04539392, gib: 0.005159055}
      e2: {vcpu: 0.02857225, gib: 0.00382977}
      f1: {vcpu: 0.01, gib: 0}
      g1: {vcpu: 0.0337, gib: 0}
      g2: {vcpu: 0.048076948, gib: 0}
      h3: {vcpu: 0.073298408, gib: 0}
      hyperdisk-extreme: {gib_month: 0.175}
      local-ssd: {gib_month: 0.104}
      local-ssd-c4: {gib_month: 0.2096}
      m1: {vcpu: 0.04559, gib: 0.00668}
      m2: {vcpu: 0.0515163, gib: 0.0075485}
      m3: {vcpu: 0.04559043, gib: 0.00668136}
      m4: {vcpu: 0.0281487, gib: 0.00704}
      m4-ultramem-224: {vcpu: 0.285064203, gib: 0}
      n1: {vcpu: 0.041409, gib: 0.00555}
      n1-custom: {vcpu: 0.04347952, gib: 0.0058242}
      n2: {vcpu: 0.041409, gib: 0.005551}
      n2d: {vcpu: 0.036026, gib: 0.004829}
      n4: {vcpu: 0.0408589, gib: 0.0046374}
      n4d: {vcpu: 0.038134, gib: 0.00434}
      nvidia-l4: {gpu: 0.7834403}
      pd-balanced: {gib_month: 0.13}
      pd-extreme: {gib_month: 0.163}
      pd-ssd: {gib_month: 0.221}
      pd-standard: {gib_month: 0.052}
      t2d: {vcpu: 0.055342, gib: 0}
      z3: {vcpu: 0.134800294, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00398, gib: 0, gpu: 0.82048}
      a2+nvidia-tesla-a100: {vcpu: 0.00398, gib: 0, gpu: 0.38519}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.394428}
      c2: {vcpu: 0.027496, gib: 0}
      c2d: {vcpu: 0.0035, gib: 0.000468}
      c3: {vcpu: 0.0045, gib: 0.000511}
      c3d: {vcpu: 0.00549, gib: 0.000735}
      c4: {vcpu: 0.02482, gib: 0.002821}
      e2: {vcpu: 0.01123, gib: 0.001505}
      f1: {vcpu: 0.0009, gib: 0}
      g1: {vcpu: 0.003033, gib: 0}
      g2: {vcpu: 0.027844, gib: 0}
      h3: {vcpu: 0.010922, gib: 0}
      local-ssd: {gib_month: 0.0252}
      local-ssd-c4: {gib_month: 0.1146}
      m1: {vcpu: 0.0041, gib: 0.000601}
      m3: {vcpu: 0.00431, gib: 0.000631}
      m4: {vcpu: 0.00374, gib: 0.000935}
      m4-ultramem-224: {vcpu: 0.051652872, gib: 0}
      n1: {vcpu: 0.01308, gib: 0.001753}
      n1-custom: {vcpu: 0.01373, gib: 0.00184}
      n2: {vcpu: 0.01334, gib: 0.001788}
      n2d: {vcpu: 0.01416, gib: 0.001898}
      n4: {vcpu: 0.01742, gib: 0.001977}
      n4d: {vcpu: 0.01309, gib: 0.00149}
      nvidia-l4: {gpu: 0.4537}
      t2d: {vcpu: 0.01507, gib: 0}
      z3: {vcpu: 0.026068, gib: 0}
  europe-west8:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03666876, gib: 0, gpu: 5.3921094}
      a2+nvidia-tesla-a100: {vcpu: 0.03666876, gib: 0, gpu: 3.8211012}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.735708676}
      c2: {vcpu: 0.06055432, gib: 0}
      c2d: {vcpu: 0.03429308, gib: 0.00459244}
      c3: {vcpu: 0.040194, gib: 0.00456808}
      c3d: {vcpu: 0.03429308, gib: 0.00459244}
      c4: {vcpu: 0.040194, gib: 0.00456808}
      e2: {vcpu: 0.025302, gib: 0.003391}
      f1: {vcpu: 0.008816, gib: 0}
      g1: {vcpu: 0.029812, gib: 0}
      g2: {vcpu: 0.04256969, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.007044, gpu: 4.131996}
      h3: {vcpu: 0.064902, gib: 0}
      hyperdisk-extreme: {gib_month: 0.145}
      local-ssd: {gib_month: 0.0928}
      local-ssd-c4: {gib_month: 0.1856}
      m1: {vcpu: 0.040368, gib: 0.005916}
      m2: {vcpu: 0.04561584, gib: 0.00668508}
      m3: {vcpu: 0.040368, gib: 0.005916}
      m4: {vcpu: 0.0219341, gib: 0.00548}
      m4-ultramem-224: {vcpu: 0.22212536, gib: 0}
      n1: {vcpu: 0.03666876, gib: 0.00491492}
      n1-custom: {vcpu: 0.0385022, gib: 0.005160666}
      n2: {vcpu: 0.03666876, gib: 0.00491492}
      n2d: {vcpu: 0.03190232, gib: 0.00427576}
      n4: {vcpu: 0.0361804, gib: 0.0041064}
      n4d: {vcpu: 0.03377, gib: 0.00384}
      nvidia-l4: {gpu: 0.6496467}
      pd-balanced: {gib_month: 0.116}
      pd-extreme: {gib_month: 0.145}
      pd-ssd: {gib_month: 0.1972}
      pd-standard: {gib_month: 0.0464}
      t2d: {vcpu: 0.04900536, gib: 0}
      z3: {vcpu: 0.119358784, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00365, gib: 0, gpu: 0.68813}
      a2+nvidia-tesla-a100: {vcpu: 0.00365, gib: 0, gpu: 0.380365}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 2.071606}
      c2: {vcpu: 0.005454, gib: 0}
      c2d: {vcpu: 0.00504, gib: 0.000675}
      c3: {vcpu: 0.00423, gib: 0.000481}
      c3d: {vcpu: 0.00621, gib: 0.000832}
      c4: {vcpu: 0.01814, gib: 0.002062}
      e2: {vcpu: 0.01149, gib: 0.00154}
      f1: {vcpu: 0.001346, gib: 0}
      g1: {vcpu: 0.002696, gib: 0}
      g2: {vcpu: 0.004936, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002818, gpu: 1.65294}
      h3: {vcpu: 0.012356, gib: 0}
      local-ssd: {gib_month: 0.0329}
      local-ssd-c4: {gib_month: 0.0838}
      m1: {vcpu: 0.00443, gib: 0.000649}
      m3: {vcpu: 0.00363, gib: 0.000534}
      m4: {vcpu: 0.00291, gib: 0.000728}
      m4-ultramem-224: {vcpu: 0.050380167, gib: 0}
      n1: {vcpu: 0.00332, gib: 0.000444}
      n1-custom: {vcpu: 0.00349, gib: 0.000466}
      n2: {vcpu: 0.00446, gib: 0.000598}
      n2d: {vcpu: 0.00566, gib: 0.000758}
      n4: {vcpu: 0.00928, gib: 0.001054}
      n4d: {vcpu: 0.01161, gib: 0.00132}
      nvidia-l4: {gpu: 0.0754}
      t2d: {vcpu: 0.006162, gib: 0}
      z3: {vcpu: 0.01585, gib: 0}
  europe-west9:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03666876, gib: 0, gpu: 5.3921094}
      a2+nvidia-tesla-a100: {vcpu: 0.03666876, gib: 0, gpu: 3.8211012}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.735708676}
      c2: {vcpu: 0.06055432, gib: 0}
      c2d: {vcpu: 0.03429308, gib: 0.00459244}
      c3: {vcpu: 0.040194, gib: 0.00456808}
      c3d: {vcpu: 0.03429308, gib: 0.00459244}
      c4: {vcpu: 0.040194, gib: 0.00456808}
      c4d: {vcpu: 0.0379361, gib: 0.004353884}
      e2: {vcpu: 0.025302, gib: 0.003391}
      f1: {vcpu: 0.008816, gib: 0}
      g1: {vcpu: 0.029812, gib: 0}
      g2: {vcpu: 0.04256969, gib: 0}
      h3: {vcpu: 0.064902, gib: 0}
      hyperdisk-extreme: {gib_month: 0.145}
      local-ssd: {gib_month: 0.0928}
      local-ssd-c4: {gib_month: 0.1856}
      local-ssd-c4d: {gib_month: 0.1856}
      m1: {vcpu: 0.040368, gib: 0.005916}
      m2: {vcpu: 0.04561584, gib: 0.00668508}
      m3: {vcpu: 0.040368, gib: 0.005916}
      m4: {vcpu: 0.0230308, gib: 0.00576}
      m4-ultramem-224: {vcpu: 0.233231548, gib: 0}
      n1: {vcpu: 0.03666876, gib: 0.00491492}
      n1-custom: {vcpu: 0.0385022, gib: 0.005160666}
      n2: {vcpu: 0.03666876, gib: 0.00491492}
      n2d: {vcpu: 0.03190232, gib: 0.00427576}
      n4: {vcpu: 0.0361804, gib: 0.0041064}
      n4d: {vcpu: 0.03377, gib: 0.00384}
      nvidia-l4: {gpu: 0.6496467}
      pd-balanced: {gib_month: 0.116}
      pd-extreme: {gib_month: 0.145}
      pd-ssd: {gib_month: 0.1972}
      pd-standard: {gib_month: 0.0464}
      t2d: {vcpu: 0.04900536, gib: 0}
      z3: {vcpu: 0.119358784, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00365, gib: 0, gpu: 0.68813}
      a2+nvidia-tesla-a100: {vcpu: 0.00365, gib: 0, gpu: 0.380365}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 2.874834}
      c2: {vcpu: 0.005454, gib: 0}
      c2d: {vcpu: 0.0047, gib: 0.000629}
      c3: {vcpu: 0.01256, gib: 0.001428}
      c3d: {vcpu: 0.00455, gib: 0.00061}
      c4: {vcpu: 0.00894, gib: 0.001016}
      c4d: {vcpu: 0.0151162, gib: 0.001733732}
      e2: {vcpu: 0.0125, gib: 0.001675}
      f1: {vcpu: 0.003664, gib: 0}
      g1: {vcpu: 0.007328, gib: 0}
      g2: {vcpu: 0.007242, gib: 0}
      h3: {vcpu: 0.009056, gib: 0}
      local-ssd: {gib_month: 0.0527}
      local-ssd-c4: {gib_month: 0.0413}
      local-ssd-c4d: {gib_month: 0.29696}
      m1: {vcpu: 0.00363, gib: 0.000533}
      m3: {vcpu: 0.00363, gib: 0.000533}
      m4: {vcpu: 0.00305, gib: 0.000764}
      m4-ultramem-224: {vcpu: 0.042198927, gib: 0}
      n1: {vcpu: 0.00332, gib: 0.000444}
      n1-custom: {vcpu: 0.00349, gib: 0.000466}
      n2: {vcpu: 0.00906, gib: 0.001215}
      n2d: {vcpu: 0.0086, gib: 0.001153}
      n4: {vcpu: 0.01086, gib: 0.001233}
      n4d: {vcpu: 0.01103, gib: 0.001254}
      nvidia-l4: {gpu: 0.1105}
      t2d: {vcpu: 0.012692, gib: 0}
      z3: {vcpu: 0.027086, gib: 0}
  me-central1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03840737, gib: 0, gpu: 5.64776935}
      a2+nvidia-tesla-a100: {vcpu: 0.03840737, gib: 0, gpu: 4.002274175}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.339556662}
      c2: {vcpu: 0.06342543, gib: 0}
      c2d: {vcpu: 0.03591905, gib: 0.004810185}
      c3: {vcpu: 0.04209975, gib: 0.00478467}
      c3d: {vcpu: 0.03591905, gib: 0.004810185}
      c4: {vcpu: 0.04209975, gib: 0.00478467}
      e2: {vcpu: 0.02650108, gib: 0.003552089}
      f1: {vcpu: 0.009234, gib: 0}
      g1: {vcpu: 0.0312255, gib: 0}
      g2: {vcpu: 0.04458808, gib: 0}
      h3: {vcpu: 0.06797925, gib: 0}
      hyperdisk-extreme: {gib_month: 0.152}
      local-ssd: {gib_month: 0.0972}
      local-ssd-c4: {gib_month: 0.1944}
      m1: {vcpu: 0.042282, gib: 0.0061965}
      m2: {vcpu: 0.04777866, gib: 0.007002045}
      m3: {vcpu: 0.042282, gib: 0.0061965}
      m4: {vcpu: 0.0226652, gib: 0.00567}
      m4-ultramem-224: {vcpu: 0.22953273, gib: 0}
      n1: {vcpu: 0.03840737, gib: 0.005147955}
      n1-custom: {vcpu: 0.04032774, gib: 0.005405353}
      n2: {vcpu: 0.03840737, gib: 0.005147955}
      n2d: {vcpu: 0.03341493, gib: 0.00447849}
      n4: {vcpu: 0.03789585, gib: 0.0043011}
      n4d: {vcpu: 0.035369, gib: 0.00402}
      nvidia-l4: {gpu: 0.6804489}
      pd-balanced: {gib_month: 0.1215}
      pd-extreme: {gib_month: 0.1537}
      pd-ssd: {gib_month: 0.20655}
      pd-standard: {gib_month: 0.0486}
      t2d: {vcpu: 0.05132889, gib: 0}
      z3: {vcpu: 0.12501804, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00522, gib: 0, gpu: 0.75253}
      a2+nvidia-tesla-a100: {vcpu: 0.00522, gib: 0, gpu: 0.543615}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.210702}
      c2: {vcpu: 0.00575667, gib: 0}
      c2d: {vcpu: 0.00326, gib: 0.000437}
      c3: {vcpu: 0.00399, gib: 0.000453}
      c3d: {vcpu: 0.0065, gib: 0.000871}
      c4: {vcpu: 0.01688, gib: 0.001918}
      e2: {vcpu: 0.00998, gib: 0.001338}
      f1: {vcpu: 0.003838, gib: 0}
      g1: {vcpu: 0.002824, gib: 0}
      g2: {vcpu: 0.00758, gib: 0}
      h3: {vcpu: 0.016198, gib: 0}
      local-ssd: {gib_month: 0.0153}
      local-ssd-c4: {gib_month: 0.0779}
      m1: {vcpu: 0.00383, gib: 0.000562}
      m3: {vcpu: 0.0051, gib: 0.000747}
      m4: {vcpu: 0.003, gib: 0.000751}
      m4-ultramem-224: {vcpu: 0.030496359, gib: 0}
      n1: {vcpu: 0.00348, gib: 0.000466}
      n1-custom: {vcpu: 0.00365, gib: 0.000489}
      n2: {vcpu: 0.00902, gib: 0.00121}
      n2d: {vcpu: 0.00914, gib: 0.001224}
      n4: {vcpu: 0.01581, gib: 0.001795}
      n4d: {vcpu: 0.01216, gib: 0.001382}
      nvidia-l4: {gpu: 0.1158}
      t2d: {vcpu: 0.010476, gib: 0}
      z3: {vcpu: 0.016594, gib: 0}
  me-central2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.0505776, gib: 0, gpu: 7.437392}
      a2+nvidia-tesla-a100: {vcpu: 0.0505776, gib: 0, gpu: 5.270485}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 17.566492356}
      c2: {vcpu: 0.0835232, gib: 0}
      c2d: {vcpu: 0.0473008, gib: 0.0063344}
      c3: {vcpu: 0.05544, gib: 0.0063008}
      c3d: {vcpu: 0.0473008, gib: 0.0063344}
      c4: {vcpu: 0.05544, gib: 0.0063008}
      c4a: {vcpu: 0.04938, gib: 0.00562}
      e2: {vcpu: 0.03489854, gib: 0.004677648}
      f1: {vcpu: 0.01216, gib: 0}
      g1: {vcpu: 0.04112, gib: 0}
      g2: {vcpu: 0.058716812, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00704, gpu: 4.1319}
      h3: {vcpu: 0.08952, gib: 0}
      hyperdisk-extreme: {gib_month: 0.2}
      local-ssd: {gib_month: 0.128}
      local-ssd-c4: {gib_month: 0.256}
      local-ssd-c4a: {gib_month: 0.192}
      m1: {vcpu: 0.05568, gib: 0.00816}
      m2: {vcpu: 0.0629184, gib: 0.0092208}
      m3: {vcpu: 0.05568, gib: 0.00816}
      m4: {vcpu: 0.0292454, gib: 0.00731}
      m4-ultramem-224: {vcpu: 0.296170391, gib: 0}
      n1: {vcpu: 0.0505776, gib: 0.0067792}
      n1-custom: {vcpu: 0.05310648, gib: 0.00711816}
      n2: {vcpu: 0.0505776, gib: 0.0067792}
      n2d: {vcpu: 0.0440032, gib: 0.0058976}
      n4: {vcpu: 0.049904, gib: 0.005664}
      n4d: {vcpu: 0.046576, gib: 0.0053}
      nvidia-l4: {gpu: 0.8960644}
      pd-balanced: {gib_month: 0.16}
      pd-extreme: {gib_month: 0.2}
      pd-ssd: {gib_month: 0.272}
      pd-standard: {gib_month: 0.064}
      t2d: {vcpu: 0.0675936, gib: 0}
      z3: {vcpu: 0.1646328, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01369, gib: 0, gpu: 2.58085}
      a2+nvidia-tesla-a100: {vcpu: 0.01369, gib: 0, gpu: 1.426875}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.770832}
      c2: {vcpu: 0.007514, gib: 0}
      c2d: {vcpu: 0.0043, gib: 0.00057}
      c3: {vcpu: 0.00915, gib: 0.00104}
      c3d: {vcpu: 0.01, gib: 0.00134}
      c4: {vcpu: 0.0081, gib: 0.000921}
      c4a: {vcpu: 0.02046, gib: 0.002329}
      e2: {vcpu: 0.01814, gib: 0.002432}
      f1: {vcpu: 0.00186, gib: 0}
      g1: {vcpu: 0.010108, gib: 0}
      g2: {vcpu: 0.030502, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002816, gpu: 1.65294}
      h3: {vcpu: 0.01248, gib: 0}
      local-ssd: {gib_month: 0.0249}
      local-ssd-c4: {gib_month: 0.0374}
      local-ssd-c4a: {gib_month: 0.0796}
      m1: {vcpu: 0.00503, gib: 0.000734}
      m3: {vcpu: 0.00505, gib: 0.00074}
      m4: {vcpu: 0.0053, gib: 0.001325}
      m4-ultramem-224: {vcpu: 0.053653247, gib: 0}
      n1: {vcpu: 0.00636, gib: 0.000853}
      n1-custom: {vcpu: 0.00668, gib: 0.000896}
      n2: {vcpu: 0.00766, gib: 0.001027}
      n2d: {vcpu: 0.00681, gib: 0.000913}
      n4: {vcpu: 0.00879, gib: 0.000997}
      n4d: {vcpu: 0.016, gib: 0.00182}
      nvidia-l4: {gpu: 0.4655}
      t2d: {vcpu: 0.00814, gib: 0}
      z3: {vcpu: 0.02187, gib: 0}
  me-west1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.0347721, gib: 0, gpu: 5.113207}
      a2+nvidia-tesla-a100: {vcpu: 0.0347721, gib: 0, gpu: 3.6234585}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.076968316}
      c2: {vcpu: 0.0574222, gib: 0}
      c2d: {vcpu: 0.0325193, gib: 0.0043549}
      c3: {vcpu: 0.038115, gib: 0.0043318}
      c3d: {vcpu: 0.0325193, gib: 0.0043549}
      c4: {vcpu: 0.038115, gib: 0.0043318}
      e2: {vcpu: 0.02399275, gib: 0.003215883}
      f1: {vcpu: 0.00836, gib: 0}
      g1: {vcpu: 0.02827, gib: 0}
      g2: {vcpu: 0.040367802, gib: 0}
      h3: {vcpu: 0.061545, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.176}
      m1: {vcpu: 0.03828, gib: 0.00561}
      m2: {vcpu: 0.0432564, gib: 0.0063393}
      m3: {vcpu: 0.03828, gib: 0.00561}
      m4: {vcpu: 0.0222996, gib: 0.00558}
      m4-ultramem-224: {vcpu: 0.225833886, gib: 0}
      n1: {vcpu: 0.0347721, gib: 0.0046607}
      n1-custom: {vcpu: 0.03651071, gib: 0.004893735}
      n2: {vcpu: 0.0347721, gib: 0.0046607}
      n2d: {vcpu: 0.0302522, gib: 0.0040546}
      n4: {vcpu: 0.034309, gib: 0.003894}
      n4d: {vcpu: 0.032021, gib: 0.00364}
      nvidia-l4: {gpu: 0.6160443}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.0464706, gib: 0}
      z3: {vcpu: 0.11318505, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.02086, gib: 0, gpu: 2.03522}
      a2+nvidia-tesla-a100: {vcpu: 0.02086, gib: 0, gpu: 2.17406}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.296468}
      c2: {vcpu: 0.005426, gib: 0}
      c2d: {vcpu: 0.00986, gib: 0.00132}
      c3: {vcpu: 0.00748, gib: 0.00085}
      c3d: {vcpu: 0.00742, gib: 0.000994}
      c4: {vcpu: 0.0056, gib: 0.000636}
      e2: {vcpu: 0.01185, gib: 0.001589}
      f1: {vcpu: 0.003475, gib: 0}
      g1: {vcpu: 0.002555, gib: 0}
      g2: {vcpu: 0.004682, gib: 0}
      h3: {vcpu: 0.01465, gib: 0}
      local-ssd: {gib_month: 0.0359}
      local-ssd-c4: {gib_month: 0.0259}
      m1: {vcpu: 0.00732, gib: 0.001073}
      m3: {vcpu: 0.0057, gib: 0.000835}
      m4: {vcpu: 0.00505, gib: 0.001264}
      m4-ultramem-224: {vcpu: 0.05120345, gib: 0}
      n1: {vcpu: 0.0131, gib: 0.001756}
      n1-custom: {vcpu: 0.01375, gib: 0.001843}
      n2: {vcpu: 0.01561, gib: 0.002092}
      n2d: {vcpu: 0.0062, gib: 0.000832}
      n4: {vcpu: 0.01126, gib: 0.001278}
      n4d: {vcpu: 0.01046, gib: 0.001189}
      nvidia-l4: {gpu: 0.0714}
      t2d: {vcpu: 0.01467, gib: 0}
      z3: {vcpu: 0.015026, gib: 0}
  northamerica-northeast1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.034802, gib: 0, gpu: 5.118089}
      a2+nvidia-tesla-a100: {vcpu: 0.034802, gib: 0, gpu: 3.497999926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.089039044}
      c2: {vcpu: 0.057468, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.03815312, gib: 0.00433613}
      c3d: {vcpu: 0.03255182, gib: 0.004359255}
      c4: {vcpu: 0.03815312, gib: 0.004336132}
      c4a: {vcpu: 0.03397995, gib: 0.00386486}
      e2: {vcpu: 0.02401338, gib: 0.00321816}
      f1: {vcpu: 0.0084, gib: 0}
      g1: {vcpu: 0.0283, gib: 0}
      g2: {vcpu: 0.040408176, gib: 0}
      h3: {vcpu: 0.061606544, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.17618}
      local-ssd-c4a: {gib_month: 0.13213}
      m1: {vcpu: 0.0365421, gib: 0.0053636}
      m2: {vcpu: 0.041292573, gib: 0.006060868}
      m3: {vcpu: 0.03831828, gib: 0.00561561}
      m4: {vcpu: 0.0201062, gib: 0.00503}
      m4-ultramem-224: {vcpu: 0.203621536, gib: 0}
      n1: {vcpu: 0.034802, gib: 0.004664}
      n1-custom: {vcpu: 0.0365421, gib: 0.0048972}
      n2: {vcpu: 0.034802, gib: 0.004664}
      n2d: {vcpu: 0.030278, gib: 0.004058}
      n4: {vcpu: 0.03434331, gib: 0.003897894}
      n4d: {vcpu: 0.032053, gib: 0.00364}
      nvidia-l4: {gpu: 0.6166603}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.04651, gib: 0}
      z3: {vcpu: 0.113298238, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00315, gib: 0, gpu: 1.30944}
      a2+nvidia-tesla-a100: {vcpu: 0.00315, gib: 0, gpu: 0.31637}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.097888}
      c2: {vcpu: 0.012256, gib: 0}
      c2d: {vcpu: 0.00913, gib: 0.001223}
      c3: {vcpu: 0.01113, gib: 0.001264}
      c3d: {vcpu: 0.00433, gib: 0.000579}
      c4: {vcpu: 0.00766, gib: 0.000871}
      c4a: {vcpu: 0.01358757, gib: 0.00154154}
      e2: {vcpu: 0.00714, gib: 0.000957}
      f1: {vcpu: 0.000806, gib: 0}
      g1: {vcpu: 0.002547, gib: 0}
      g2: {vcpu: 0.02131, gib: 0}
      h3: {vcpu: 0.009488, gib: 0}
      local-ssd: {gib_month: 0.0344}
      local-ssd-c4: {gib_month: 0.0354}
      local-ssd-c4a: {gib_month: 0.05285}
      m1: {vcpu: 0.00329, gib: 0.000486}
      m3: {vcpu: 0.00384, gib: 0.000562}
      m4: {vcpu: 0.00342, gib: 0.000855}
      m4-ultramem-224: {vcpu: 0.073508543, gib: 0}
      n1: {vcpu: 0.01904, gib: 0.002552}
      n1-custom: {vcpu: 0.02, gib: 0.00268}
      n2: {vcpu: 0.011, gib: 0.001474}
      n2d: {vcpu: 0.01647, gib: 0.002207}
      n4: {vcpu: 0.0093, gib: 0.001055}
      n4d: {vcpu: 0.01162, gib: 0.00132}
      nvidia-l4: {gpu: 0.3252}
      t2d: {vcpu: 0.006788, gib: 0}
      z3: {vcpu: 0.015044, gib: 0}
  northamerica-northeast2:
    on_demand:
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.089039044}
      c2: {vcpu: 0.057468, gib: 0}
      c2d: {vcpu: 0.032551, gib: 0.004359}
      c3: {vcpu: 0.03815312, gib: 0.00433613}
      c3d: {vcpu: 0.03255182, gib: 0.004359255}
      c4: {vcpu: 0.03815312, gib: 0.004336132}
      c4a: {vcpu: 0.03397995, gib: 0.00386486}
      e2: {vcpu: 0.02401338, gib: 0.00321816}
      f1: {vcpu: 0.0084, gib: 0}
      g1: {vcpu: 0.0283, gib: 0}
      g2: {vcpu: 0.040408176, gib: 0}
      h3: {vcpu: 0.061606544, gib: 0}
      hyperdisk-extreme: {gib_month: 0.138}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.17618}
      local-ssd-c4a: {gib_month: 0.13213}
      m1: {vcpu: 0.03828, gib: 0.00561}
      m2: {vcpu: 0.0432564, gib: 0.0063393}
      m3: {vcpu: 0.03831828, gib: 0.00561561}
      m4: {vcpu: 0.0201062, gib: 0.00503}
      m4-ultramem-224: {vcpu: 0.203621536, gib: 0}
      n1: {vcpu: 0.034802, gib: 0.004664}
      n1-custom: {vcpu: 0.0365421, gib: 0.0048972}
      n2: {vcpu: 0.034802, gib: 0.004664}
      n2d: {vcpu: 0.030278, gib: 0.004058}
      n4: {vcpu: 0.03434331, gib: 0.003897894}
      n4d: {vcpu: 0.032053, gib: 0.00364}
      nvidia-l4: {gpu: 0.6166603}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.04651, gib: 0}
      z3: {vcpu: 0.113298238, gib: 0}
    spot:
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 2.513012}
      c2: {vcpu: 0.005174, gib: 0}
      c2d: {vcpu: 0.00591, gib: 0.000791}
      c3: {vcpu: 0.00354, gib: 0.000403}
      c3d: {vcpu: 0.00433, gib: 0.000579}
      c4: {vcpu: 0.01799, gib: 0.002045}
      c4a: {vcpu: 0.01358757, gib: 0.00154154}
      e2: {vcpu: 0.00459, gib: 0.000616}
      f1: {vcpu: 0.000756, gib: 0}
      g1: {vcpu: 0.002547, gib: 0}
      g2: {vcpu: 0.021736, gib: 0}
      h3: {vcpu: 0.02334, gib: 0}
      local-ssd: {gib_month: 0.0506}
      local-ssd-c4: {gib_month: 0.0831}
      local-ssd-c4a: {gib_month: 0.05285}
      m1: {vcpu: 0.00472, gib: 0.000692}
      m3: {vcpu: 0.00345, gib: 0.000505}
      m4: {vcpu: 0.00364, gib: 0.000911}
      m4-ultramem-224: {vcpu: 0.031338154, gib: 0}
      n1: {vcpu: 0.01338, gib: 0.001793}
      n1-custom: {vcpu: 0.01405, gib: 0.001883}
      n2: {vcpu: 0.00314, gib: 0.000421}
      n2d: {vcpu: 0.0117, gib: 0.001568}
      n4: {vcpu: 0.01174, gib: 0.001332}
      n4d: {vcpu: 0.01159, gib: 0.001316}
      nvidia-l4: {gpu: 0.3316}
      t2d: {vcpu: 0.008158, gib: 0}
      z3: {vcpu: 0.025714, gib: 0}
  northamerica-south1:
    on_demand:
      c3d: {vcpu: 0.03222367, gib: 0.00431531}
      c4: {vcpu: 0.0377685, gib: 0.00429242}
      c4a: {vcpu: 0.033637, gib: 0.003826}
      e2: {vcpu: 0.02377463, gib: 0.003186648}
      f1: {vcpu: 0.008284, gib: 0}
      g1: {vcpu: 0.028013, gib: 0}
      hyperdisk-extreme: {gib_month: 0.1363}
      local-ssd: {gib_month: 0.0872}
      local-ssd-c4: {gib_month: 0.1744}
      local-ssd-c4a: {gib_month: 0.1308}
      m1: {vcpu: 0.037932, gib: 0.005559}
      m2: {vcpu: 0.04286316, gib: 0.00628167}
      m4: {vcpu: 0.0201062, gib: 0.00503}
      m4-ultramem-224: {vcpu: 0.203621536, gib: 0}
      n1-custom: {vcpu: 0.03617879, gib: 0.00484614}
      n4: {vcpu: 0.0339971, gib: 0.0038586}
      n4d: {vcpu: 0.03173, gib: 0.00361}
      pd-balanced: {gib_month: 0.109}
      pd-extreme: {gib_month: 0.1362}
      pd-ssd: {gib_month: 0.1853}
      pd-standard: {gib_month: 0.0436}
      z3: {vcpu: 0.112156096, gib: 0}
    spot:
      c2: {vcpu: 0.00854778, gib: 0}
      c3d: {vcpu: 0.00847, gib: 0.001134}
      c4: {vcpu: 0.01363, gib: 0.001549}
      c4a: {vcpu: 0.00738, gib: 0.000839}
      e2: {vcpu: 0.00859, gib: 0.001151}
      f1: {vcpu: 0.001266, gib: 0}
      g1: {vcpu: 0.00258, gib: 0}
      local-ssd: {gib_month: 0.0354}
      local-ssd-c4: {gib_month: 0.063}
      local-ssd-c4a: {gib_month: 0.0287}
      m1: {vcpu: 0.00341, gib: 0.000504}
      m4: {vcpu: 0.00725, gib: 0.001814}
      m4-ultramem-224: {vcpu: 0.027070617, gib: 0}
      n1: {vcpu: 0.00872, gib: 0.00111725}
      n1-custom: {vcpu: 0.009156, gib: 0.00117284}
      n4: {vcpu: 0.0187, gib: 0.002122}
      n4d: {vcpu: 0.01145, gib: 0.001302}
      z3: {vcpu: 0.04486004, gib: 0}
  southamerica-east1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.05018, gib: 0, gpu: 7.380648}
      a2+nvidia-tesla-a100: {vcpu: 0.05018, gib: 0, gpu: 4.595270284}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 17.433643932}
      c2: {vcpu: 0.08286, gib: 0}
      c2d: {vcpu: 0.046942, gib: 0.006286}
      c3: {vcpu: 0.05502074, gib: 0.00625315}
      c3d: {vcpu: 0.04694309, gib: 0.006286496}
      c4: {vcpu: 0.05502074, gib: 0.00625315}
      e2: {vcpu: 0.0346242, gib: 0.00464025}
      f1: {vcpu: 0.0118, gib: 0}
      g1: {vcpu: 0.04, gib: 0}
      g2: {vcpu: 0.058272764, gib: 0}
      h3: {vcpu: 0.088843006, gib: 0}
      hyperdisk-extreme: {gib_month: 0.199}
      local-ssd: {gib_month: 0.12}
      local-ssd-c4: {gib_month: 0.25406}
      m1: {vcpu: 0.0527, gib: 0.0077}
      m2: {vcpu: 0.059551, gib: 0.008701}
      m3: {vcpu: 0.05525892, gib: 0.00809829}
      m4: {vcpu: 0.0290627, gib: 0.0072663}
      m4-ultramem-224: {vcpu: 0.294320969, gib: 0}
      n1: {vcpu: 0.05018, gib: 0.006725}
      n1-custom: {vcpu: 0.052689, gib: 0.00706125}
      n2: {vcpu: 0.05018, gib: 0.006725}
      n2d: {vcpu: 0.043657, gib: 0.005851}
      n4: {vcpu: 0.0495266, gib: 0.005621166}
      n4d: {vcpu: 0.046224, gib: 0.00526}
      nvidia-l4: {gpu: 0.8892879}
      pd-balanced: {gib_month: 0.15}
      pd-extreme: {gib_month: 0.188}
      pd-ssd: {gib_month: 0.255}
      pd-standard: {gib_month: 0.06}
      t2d: {vcpu: 0.067061, gib: 0}
      z3: {vcpu: 0.16338776, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00452, gib: 0, gpu: 0.75942}
      a2+nvidia-tesla-a100: {vcpu: 0.00452, gib: 0, gpu: 0.41411}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.582386}
      c2: {vcpu: 0.012058, gib: 0}
      c2d: {vcpu: 0.00628, gib: 0.000841}
      c3: {vcpu: 0.00583, gib: 0.000662}
      c3d: {vcpu: 0.01065, gib: 0.001426}
      c4: {vcpu: 0.01955, gib: 0.002222}
      e2: {vcpu: 0.00633, gib: 0.000848}
      f1: {vcpu: 0.00107, gib: 0}
      g1: {vcpu: 0.0036, gib: 0}
      g2: {vcpu: 0.00677, gib: 0}
      h3: {vcpu: 0.016882, gib: 0}
      local-ssd: {gib_month: 0.0356}
      local-ssd-c4: {gib_month: 0.0903}
      m1: {vcpu: 0.00569, gib: 0.000831}
      m3: {vcpu: 0.00497, gib: 0.000732}
      m4: {vcpu: 0.00613, gib: 0.001532}
      m4-ultramem-224: {vcpu: 0.045462008, gib: 0}
      n1: {vcpu: 0.01051, gib: 0.001408}
      n1-custom: {vcpu: 0.01103, gib: 0.001478}
      n2: {vcpu: 0.01018, gib: 0.001364}
      n2d: {vcpu: 0.0094, gib: 0.00126}
      n4: {vcpu: 0.00992, gib: 0.001126}
      n4d: {vcpu: 0.01588, gib: 0.001807}
      nvidia-l4: {gpu: 0.1032}
      t2d: {vcpu: 0.021072, gib: 0}
      z3: {vcpu: 0.037056, gib: 0}
  southamerica-west1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.04520373, gib: 0, gpu: 6.6471687}
      a2+nvidia-tesla-a100: {vcpu: 0.04520373, gib: 0, gpu: 4.71049579}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 15.700056024}
      c2: {vcpu: 0.07464886, gib: 0}
      c2d: {vcpu: 0.04227509, gib: 0.00566137}
      c3: {vcpu: 0.0495495, gib: 0.00563134}
      c3d: {vcpu: 0.04227509, gib: 0.00566137}
      c4: {vcpu: 0.0495495, gib: 0.00563134}
      c4a: {vcpu: 0.04413, gib: 0.005019}
      e2: {vcpu: 0.031190573, gib: 0.004180647}
      f1: {vcpu: 0.010868, gib: 0}
      g1: {vcpu: 0.036751, gib: 0}
      g2: {vcpu: 0.052478144, gib: 0}
      h3: {vcpu: 0.0800085, gib: 0}
      hyperdisk-extreme: {gib_month: 0.179}
      local-ssd: {gib_month: 0.1144}
      local-ssd-c4: {gib_month: 0.2288}
      local-ssd-c4a: {gib_month: 0.1716}
      m1: {vcpu: 0.049764, gib: 0.007293}
      m2: {vcpu: 0.05623332, gib: 0.00824109}
      m3: {vcpu: 0.049764, gib: 0.007293}
      m4: {vcpu: 0.0261381, gib: 0.00654}
      m4-ultramem-224: {vcpu: 0.264700957, gib: 0}
      n1: {vcpu: 0.04520373, gib: 0.00605891}
      n1-custom: {vcpu: 0.04746392, gib: 0.006361856}
      n2: {vcpu: 0.04520373, gib: 0.00605891}
      n2d: {vcpu: 0.03932786, gib: 0.00527098}
      n4: {vcpu: 0.0446017, gib: 0.0050622}
      n4d: {vcpu: 0.041627, gib: 0.00473}
      nvidia-l4: {gpu: 0.8008575}
      pd-balanced: {gib_month: 0.143}
      pd-extreme: {gib_month: 0.179}
      pd-ssd: {gib_month: 0.2431}
      pd-standard: {gib_month: 0.0572}
      t2d: {vcpu: 0.06041178, gib: 0}
      z3: {vcpu: 0.147140562, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00769, gib: 0, gpu: 2.20317}
      a2+nvidia-tesla-a100: {vcpu: 0.00769, gib: 0, gpu: 0.801335}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.423372}
      c2: {vcpu: 0.008218, gib: 0}
      c2d: {vcpu: 0.0038, gib: 0.00051}
      c3: {vcpu: 0.0046, gib: 0.000522}
      c3d: {vcpu: 0.00765, gib: 0.001025}
      c4: {vcpu: 0.02289, gib: 0.002602}
      c4a: {vcpu: 0.017646, gib: 0.002002}
      e2: {vcpu: 0.0108, gib: 0.001447}
      f1: {vcpu: 0.001662, gib: 0}
      g1: {vcpu: 0.003322, gib: 0}
      g2: {vcpu: 0.005228, gib: 0}
      h3: {vcpu: 0.01521, gib: 0}
      local-ssd: {gib_month: 0.022}
      local-ssd-c4: {gib_month: 0.1057}
      local-ssd-c4a: {gib_month: 0.06864}
      m1: {vcpu: 0.00448, gib: 0.000661}
      m3: {vcpu: 0.00448, gib: 0.000656}
      m4: {vcpu: 0.00347, gib: 0.000868}
      m4-ultramem-224: {vcpu: 0.035127731, gib: 0}
      n1: {vcpu: 0.00407, gib: 0.000546}
      n1-custom: {vcpu: 0.00428, gib: 0.000574}
      n2: {vcpu: 0.01071, gib: 0.001435}
      n2d: {vcpu: 0.00701, gib: 0.000939}
      n4: {vcpu: 0.01464, gib: 0.001662}
      n4d: {vcpu: 0.01432, gib: 0.001627}
      nvidia-l4: {gpu: 0.0798}
      t2d: {vcpu: 0.007592, gib: 0}
      z3: {vcpu: 0.019534, gib: 0}
  us-central1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.031611, gib: 0, gpu: 4.64837}
      a2+nvidia-tesla-a100: {vcpu: 0.031611, gib: 0, gpu: 3.294053}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 10.979058207}
      c2: {vcpu: 0.052202, gib: 0}
      c2d: {vcpu: 0.029563, gib: 0.003959}
      c3: {vcpu: 0.03465, gib: 0.003938}
      c3d: {vcpu: 0.029563, gib: 0.003959}
      c4: {vcpu: 0.03465, gib: 0.003938}
      c4a: {vcpu: 0.03086, gib: 0.00351}
      c4d: {vcpu: 0.0327035, gib: 0.003753348}
      c4n: {vcpu: 0.05544, gib: 0.006301}
      e2: {vcpu: 0.02181159, gib: 0.00292353}
      e2-custom: {vcpu: 0.02289, gib: 0.003067}
      f1: {vcpu: 0.0076, gib: 0}
      g1: {vcpu: 0.0257, gib: 0}
      g2: {vcpu: 0.036698004, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00587, gpu: 3.44333}
      h3: {vcpu: 0.05595, gib: 0}
      hyperdisk-extreme: {gib_month: 0.125}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.16}
      local-ssd-c4a: {gib_month: 0.12}
      local-ssd-c4d: {gib_month: 0.16}
      m1: {vcpu: 0.0348, gib: 0.0051}
      m2: {vcpu: 0.039324, gib: 0.005763}
      m3: {vcpu: 0.0348, gib: 0.0051}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.031611, gib: 0.004237}
      n1-custom: {vcpu: 0.03319155, gib: 0.004446}
      n2: {vcpu: 0.031611, gib: 0.004237}
      n2-custom: {vcpu: 0.033174, gib: 0.004446}
      n2d: {vcpu: 0.027502, gib: 0.003686}
      n2d-custom: {vcpu: 0.028877, gib: 0.00387}
      n4: {vcpu: 0.03119, gib: 0.00354}
      n4a: {vcpu: 0.02646, gib: 0.00301}
      n4d: {vcpu: 0.02911, gib: 0.00331}
      nvidia-b200: {gpu: 16.11}
      nvidia-l4: {gpu: 0.560040239}
      nvidia-tesla-p100: {gpu: 1.46}
      nvidia-tesla-p4: {gpu: 0.6}
      nvidia-tesla-t4: {gpu: 0.35}
      nvidia-tesla-v100: {gpu: 2.48}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2a: {vcpu: 0.0385, gib: 0}
      t2d: {vcpu: 0.042246, gib: 0}
      z3: {vcpu: 0.1028955, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01659, gib: 0, gpu: 2.53848}
      a2+nvidia-tesla-a100: {vcpu: 0.01659, gib: 0, gpu: 1.72894}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 6.28222}
      c2: {vcpu: 0.02492, gib: 0}
      c2d: {vcpu: 0.00993, gib: 0.00133}
      c3: {vcpu: 0.00849, gib: 0.000965}
      c3d: {vcpu: 0.00659, gib: 0.000882}
      c4: {vcpu: 0.02079, gib: 0.002363}
      c4a: {vcpu: 0.01334, gib: 0.001517}
      c4d: {vcpu: 0.01148, gib: 0.001317481}
      c4n: {vcpu: 0.022176, gib: 0.0025204}
      e2: {vcpu: 0.01309, gib: 0.001754}
      f1: {vcpu: 0.000684, gib: 0}
      g1: {vcpu: 0.002313, gib: 0}
      g2: {vcpu: 0.020634, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002348, gpu: 1.37718}
      h3: {vcpu: 0.03053, gib: 0}
      local-ssd: {gib_month: 0.0428}
      local-ssd-c4: {gib_month: 0.096}
      local-ssd-c4a: {gib_month: 0.0519}
      local-ssd-c4d: {gib_month: 0.0562}
      m1: {vcpu: 0.00609, gib: 0.000893}
      m3: {vcpu: 0.02015, gib: 0.002953}
      m4: {vcpu: 0.01005, gib: 0.002514}
      m4-ultramem-224: {vcpu: 0.073862379, gib: 0}
      n1: {vcpu: 0.01115, gib: 0.001494}
      n1-custom: {vcpu: 0.0117, gib: 0.001569}
      n2: {vcpu: 0.01499, gib: 0.00201}
      n2d: {vcpu: 0.00796, gib: 0.001067}
      n4: {vcpu: 0.0154, gib: 0.001748}
      n4a: {vcpu: 0.01111, gib: 0.001264}
      n4d: {vcpu: 0.01412, gib: 0.001606}
      nvidia-b200: {gpu: 4.9542}
      nvidia-l4: {gpu: 0.3148}
      t2a: {vcpu: 0.016392, gib: 0}
      t2d: {vcpu: 0.01576, gib: 0}
      z3: {vcpu: 0.040102, gib: 0}
  us-east1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.031611, gib: 0, gpu: 4.64837}
      a2+nvidia-tesla-a100: {vcpu: 0.031611, gib: 0, gpu: 3.294053}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 10.979058207}
      c2: {vcpu: 0.052202, gib: 0}
      c2d: {vcpu: 0.029563, gib: 0.003959}
      c3: {vcpu: 0.03465, gib: 0.003938}
      c3d: {vcpu: 0.029563, gib: 0.003959}
      c4: {vcpu: 0.03465, gib: 0.003938}
      c4a: {vcpu: 0.03086, gib: 0.00351}
      c4d: {vcpu: 0.0327035, gib: 0.003753348}
      c4n: {vcpu: 0.05544, gib: 0.006301}
      e2: {vcpu: 0.02181159, gib: 0.00292353}
      f1: {vcpu: 0.0076, gib: 0}
      g1: {vcpu: 0.0257, gib: 0}
      g2: {vcpu: 0.036698004, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00587, gpu: 3.44333}
      h3: {vcpu: 0.05595, gib: 0}
      hyperdisk-extreme: {gib_month: 0.141}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.16}
      local-ssd-c4a: {gib_month: 0.12}
      local-ssd-c4d: {gib_month: 0.16}
      m1: {vcpu: 0.0348, gib: 0.0051}
      m2: {vcpu: 0.039324, gib: 0.005763}
      m3: {vcpu: 0.0348, gib: 0.0051}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.031611, gib: 0.004237}
      n1-custom: {vcpu: 0.03319155, gib: 0.004446}
      n2: {vcpu: 0.031611, gib: 0.004237}
      n2d: {vcpu: 0.027502, gib: 0.003686}
      n4: {vcpu: 0.03119, gib: 0.00354}
      n4a: {vcpu: 0.02646, gib: 0.00301}
      n4d: {vcpu: 0.02911, gib: 0.00331}
      nvidia-l4: {gpu: 0.560040239}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2a: {vcpu: 0.0385, gib: 0}
      t2d: {vcpu: 0.042246, gib: 0}
      z3: {vcpu: 0.1028955, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01659, gib: 0, gpu: 2.53848}
      a2+nvidia-tesla-a100: {vcpu: 0.01659, gib: 0, gpu: 1.72894}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 6.28222}
      c2: {vcpu: 0.02492, gib: 0}
      c2d: {vcpu: 0.00993, gib: 0.00133}
      c3: {vcpu: 0.00849, gib: 0.000965}
      c3d: {vcpu: 0.00659, gib: 0.000882}
      c4: {vcpu: 0.02079, gib: 0.002363}
      c4a: {vcpu: 0.01334, gib: 0.001517}
      c4d: {vcpu: 0.01148, gib: 0.001317481}
      c4n: {vcpu: 0.022176, gib: 0.0025204}
      e2: {vcpu: 0.01309, gib: 0.001754}
      f1: {vcpu: 0.000684, gib: 0}
      g1: {vcpu: 0.002313, gib: 0}
      g2: {vcpu: 0.020634, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002348, gpu: 1.37718}
      h3: {vcpu: 0.03053, gib: 0}
      local-ssd: {gib_month: 0.0428}
      local-ssd-c4: {gib_month: 0.096}
      local-ssd-c4a: {gib_month: 0.0519}
      local-ssd-c4d: {gib_month: 0.0562}
      m1: {vcpu: 0.00609, gib: 0.000893}
      m3: {vcpu: 0.02015, gib: 0.002953}
      m4: {vcpu: 0.01005, gib: 0.002514}
      m4-ultramem-224: {vcpu: 0.073862379, gib: 0}
      n1: {vcpu: 0.01115, gib: 0.001494}
      n1-custom: {vcpu: 0.0117, gib: 0.001569}
      n2: {vcpu: 0.01499, gib: 0.00201}
      n2d: {vcpu: 0.00796, gib: 0.001067}
      n4: {vcpu: 0.0154, gib: 0.001748}
      n4a: {vcpu: 0.01006, gib: 0.001144}
      n4d: {vcpu: 0.01001, gib: 0.001138}
      nvidia-l4: {gpu: 0.3148}
      t2a: {vcpu: 0.016392, gib: 0}
      t2d: {vcpu: 0.01576, gib: 0}
      z3: {vcpu: 0.040102, gib: 0}
  us-east4:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.035605, gib: 0, gpu: 5.235267}
      a2+nvidia-tesla-a100: {vcpu: 0.035605, gib: 0, gpu: 3.507094926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 10.97905856}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 11.52678756}
      c2: {vcpu: 0.058786, gib: 0}
      c2d: {vcpu: 0.033296, gib: 0.004458}
      c3: {vcpu: 0.03465, gib: 0.003938}
      c3d: {vcpu: 0.029563, gib: 0.003959}
      c4: {vcpu: 0.03465, gib: 0.003938}
      c4a: {vcpu: 0.03086, gib: 0.00351}
      c4d: {vcpu: 0.0327035, gib: 0.003753348}
      e2: {vcpu: 0.02456745, gib: 0.00329199}
      f1: {vcpu: 0.0086, gib: 0}
      g1: {vcpu: 0.0289, gib: 0}
      g2: {vcpu: 0.036577837, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00587, gpu: 3.44333}
      h3: {vcpu: 0.05595, gib: 0}
      hyperdisk-extreme: {gib_month: 0.125}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.16}
      local-ssd-c4a: {gib_month: 0.12}
      local-ssd-c4d: {gib_month: 0.16}
      m1: {vcpu: 0.0392, gib: 0.0058}
      m2: {vcpu: 0.044300186, gib: 0.006554}
      m3: {vcpu: 0.034686053, gib: 0.0050833}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.035605, gib: 0.004771}
      n1-custom: {vcpu: 0.03738525, gib: 0.00500955}
      n2: {vcpu: 0.035605, gib: 0.004771}
      n2d: {vcpu: 0.030976, gib: 0.004151}
      n4: {vcpu: 0.03119, gib: 0.00354}
      n4a: {vcpu: 0.02646, gib: 0.00301}
      n4d: {vcpu: 0.02911, gib: 0.00331}
      nvidia-l4: {gpu: 0.55820646}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.04758, gib: 0}
      z3: {vcpu: 0.1028955, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.02136, gib: 0, gpu: 2.08381}
      a2+nvidia-tesla-a100: {vcpu: 0.02136, gib: 0, gpu: 2.104255}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.485858}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 2.855158}
      c2: {vcpu: 0.02229, gib: 0}
      c2d: {vcpu: 0.00797, gib: 0.001067}
      c3: {vcpu: 0.00984, gib: 0.001118}
      c3d: {vcpu: 0.01221, gib: 0.001635}
      c4: {vcpu: 0.02079, gib: 0.002363}
      c4a: {vcpu: 0.01784, gib: 0.002029}
      c4d: {vcpu: 0.01386, gib: 0.001591285}
      e2: {vcpu: 0.01347, gib: 0.001805}
      f1: {vcpu: 0.001116, gib: 0}
      g1: {vcpu: 0.002601, gib: 0}
      g2: {vcpu: 0.016124, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002348, gpu: 1.37718}
      h3: {vcpu: 0.007774, gib: 0}
      local-ssd: {gib_month: 0.0528}
      local-ssd-c4: {gib_month: 0.096}
      local-ssd-c4a: {gib_month: 0.0694}
      local-ssd-c4d: {gib_month: 0.0678}
      m1: {vcpu: 0.00826, gib: 0.001212}
      m3: {vcpu: 0.00568, gib: 0.000832}
      m4: {vcpu: 0.0068, gib: 0.0017}
      m4-ultramem-224: {vcpu: 0.101813327, gib: 0}
      n1: {vcpu: 0.00911, gib: 0.001221}
      n1-custom: {vcpu: 0.00957, gib: 0.001282}
      n2: {vcpu: 0.00815, gib: 0.001092}
      n2d: {vcpu: 0.01579, gib: 0.002116}
      n4: {vcpu: 0.01383, gib: 0.00157}
      n4a: {vcpu: 0.01164, gib: 0.001324}
      n4d: {vcpu: 0.01345, gib: 0.001529}
      nvidia-l4: {gpu: 0.2461}
      t2d: {vcpu: 0.015824, gib: 0}
      z3: {vcpu: 0.014398, gib: 0}
  us-east5:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.031611, gib: 0, gpu: 5.144487}
      a2+nvidia-tesla-a100: {vcpu: 0.031611, gib: 0, gpu: 3.294053}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.365708346}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 11.676138346}
      c2: {vcpu: 0.052202, gib: 0}
      c2d: {vcpu: 0.029563, gib: 0.003959}
      c3: {vcpu: 0.03465, gib: 0.003938}
      c3d: {vcpu: 0.03329681, gib: 0.004459022}
      c4: {vcpu: 0.03465, gib: 0.003938}
      c4a: {vcpu: 0.03086, gib: 0.00351}
      c4d: {vcpu: 0.0327035, gib: 0.003753348}
      c4n: {vcpu: 0.05544, gib: 0.006301}
      e2: {vcpu: 0.02181159, gib: 0.00292353}
      f1: {vcpu: 0.0076, gib: 0}
      g1: {vcpu: 0.0257, gib: 0}
      g2: {vcpu: 0.04133296, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.063016482, gib: 0}
      hyperdisk-extreme: {gib_month: 0.125}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.16}
      local-ssd-c4a: {gib_month: 0.12}
      local-ssd-c4d: {gib_month: 0.16}
      m1: {vcpu: 0.0348, gib: 0.0051}
      m2: {vcpu: 0.039324, gib: 0.005763}
      m3: {vcpu: 0.03919524, gib: 0.00574413}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.031611, gib: 0.004237}
      n1-custom: {vcpu: 0.03319155, gib: 0.00444885}
      n2: {vcpu: 0.031611, gib: 0.004237}
      n2d: {vcpu: 0.027502, gib: 0.003686}
      n4: {vcpu: 0.03119, gib: 0.00354}
      n4d: {vcpu: 0.02911, gib: 0.00331}
      nvidia-l4: {gpu: 0.6307733}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2d: {vcpu: 0.042246, gib: 0}
      z3: {vcpu: 0.115891202, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01257, gib: 0, gpu: 1.60235}
      a2+nvidia-tesla-a100: {vcpu: 0.01257, gib: 0, gpu: 1.310225}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.610448}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 4.351048}
      c2: {vcpu: 0.006834, gib: 0}
      c2d: {vcpu: 0.00324, gib: 0.000434}
      c3: {vcpu: 0.01063, gib: 0.001208}
      c3d: {vcpu: 0.01615, gib: 0.002163}
      c4: {vcpu: 0.01992, gib: 0.002264}
      c4a: {vcpu: 0.0095, gib: 0.00108}
      c4d: {vcpu: 0.0130312, gib: 0.001494597}
      c4n: {vcpu: 0.022176, gib: 0.0025204}
      e2: {vcpu: 0.00757, gib: 0.001014}
      f1: {vcpu: 0.001162, gib: 0}
      g1: {vcpu: 0.006317, gib: 0}
      g2: {vcpu: 0.00413, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.00878, gib: 0}
      local-ssd: {gib_month: 0.048}
      local-ssd-c4: {gib_month: 0.092}
      local-ssd-c4a: {gib_month: 0.0369}
      local-ssd-c4d: {gib_month: 0.256}
      m1: {vcpu: 0.00315, gib: 0.000459}
      m3: {vcpu: 0.00353, gib: 0.000517}
      m4: {vcpu: 0.00243, gib: 0.000608}
      m4-ultramem-224: {vcpu: 0.024525206, gib: 0}
      n1: {vcpu: 0.00514, gib: 0.000689}
      n1-custom: {vcpu: 0.0054, gib: 0.000723}
      n2: {vcpu: 0.01496, gib: 0.002004}
      n2d: {vcpu: 0.00641, gib: 0.000859}
      n4: {vcpu: 0.00876, gib: 0.000994}
      n4d: {vcpu: 0.01281, gib: 0.001456}
      nvidia-l4: {gpu: 0.0631}
      t2d: {vcpu: 0.00992, gib: 0}
      z3: {vcpu: 0.05218, gib: 0}
  us-south1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03730098, gib: 0, gpu: 5.4850762}
      a2+nvidia-tesla-a100: {vcpu: 0.03730098, gib: 0, gpu: 3.8869821}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.955288874}
      c2: {vcpu: 0.06159836, gib: 0}
      c2d: {vcpu: 0.03488434, gib: 0.00467162}
      c3: {vcpu: 0.040887, gib: 0.00464684}
      c3d: {vcpu: 0.03488434, gib: 0.00467162}
      c4: {vcpu: 0.040887, gib: 0.00464684}
      c4a: {vcpu: 0.036415, gib: 0.004142}
      e2: {vcpu: 0.02573768, gib: 0.003449765}
      f1: {vcpu: 0.008968, gib: 0}
      g1: {vcpu: 0.030326, gib: 0}
      g2: {vcpu: 0.043303646, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00587, gpu: 3.44333}
      h3: {vcpu: 0.066021, gib: 0}
      hyperdisk-extreme: {gib_month: 0.148}
      local-ssd: {gib_month: 0.0944}
      local-ssd-c4: {gib_month: 0.1888}
      local-ssd-c4a: {gib_month: 0.1416}
      m1: {vcpu: 0.041064, gib: 0.006018}
      m2: {vcpu: 0.04640232, gib: 0.00680034}
      m3: {vcpu: 0.041064, gib: 0.006018}
      m4: {vcpu: 0.0215685, gib: 0.00539}
      m4-ultramem-224: {vcpu: 0.218426542, gib: 0}
      n1: {vcpu: 0.03730098, gib: 0.00499966}
      n1-custom: {vcpu: 0.03916603, gib: 0.005249643}
      n2: {vcpu: 0.03730098, gib: 0.00499966}
      n2d: {vcpu: 0.03245236, gib: 0.00434948}
      n4: {vcpu: 0.0368042, gib: 0.0041772}
      n4d: {vcpu: 0.03435, gib: 0.00391}
      nvidia-l4: {gpu: 0.6608475}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.2006}
      pd-standard: {gib_month: 0.0472}
      t2d: {vcpu: 0.04985028, gib: 0}
      z3: {vcpu: 0.121416692, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.0037, gib: 0, gpu: 0.69962}
      a2+nvidia-tesla-a100: {vcpu: 0.0037, gib: 0, gpu: 0.38556}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 3.248578}
      c2: {vcpu: 0.005546, gib: 0}
      c2d: {vcpu: 0.00314, gib: 0.00042}
      c3: {vcpu: 0.00433, gib: 0.000492}
      c3d: {vcpu: 0.00465, gib: 0.000622}
      c4: {vcpu: 0.0136, gib: 0.001546}
      c4a: {vcpu: 0.0118, gib: 0.001342}
      e2: {vcpu: 0.00829, gib: 0.001112}
      f1: {vcpu: 0.001371, gib: 0}
      g1: {vcpu: 0.002743, gib: 0}
      g2: {vcpu: 0.007358, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002348, gpu: 1.37718}
      h3: {vcpu: 0.015714, gib: 0}
      local-ssd: {gib_month: 0.0469}
      local-ssd-c4: {gib_month: 0.0628}
      local-ssd-c4a: {gib_month: 0.0459}
      m1: {vcpu: 0.0052, gib: 0.000762}
      m3: {vcpu: 0.0037, gib: 0.000546}
      m4: {vcpu: 0.00286, gib: 0.000715}
      m4-ultramem-224: {vcpu: 0.039557931, gib: 0}
      n1: {vcpu: 0.00336, gib: 0.000451}
      n1-custom: {vcpu: 0.00353, gib: 0.000474}
      n2: {vcpu: 0.00831, gib: 0.001113}
      n2d: {vcpu: 0.0093, gib: 0.001246}
      n4: {vcpu: 0.00729, gib: 0.000827}
      n4d: {vcpu: 0.01238, gib: 0.00141}
      nvidia-l4: {gpu: 0.1123}
      t2d: {vcpu: 0.006926, gib: 0}
      z3: {vcpu: 0.016116, gib: 0}
  us-west1:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.031611, gib: 0, gpu: 4.64837}
      a2+nvidia-tesla-a100: {vcpu: 0.031611, gib: 0, gpu: 3.294053}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 10.979058207}
      c2: {vcpu: 0.052202, gib: 0}
      c2d: {vcpu: 0.029563, gib: 0.003959}
      c3: {vcpu: 0.03465, gib: 0.003938}
      c3d: {vcpu: 0.029563, gib: 0.003959}
      c4: {vcpu: 0.03465, gib: 0.003938}
      c4a: {vcpu: 0.03086, gib: 0.00351}
      c4d: {vcpu: 0.0327035, gib: 0.003753348}
      c4n: {vcpu: 0.05544, gib: 0.006301}
      e2: {vcpu: 0.02181159, gib: 0.00292353}
      f1: {vcpu: 0.0076, gib: 0}
      g1: {vcpu: 0.0257, gib: 0}
      g2: {vcpu: 0.036698004, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.00587, gpu: 3.44333}
      h3: {vcpu: 0.05595, gib: 0}
      hyperdisk-extreme: {gib_month: 0.125}
      local-ssd: {gib_month: 0.08}
      local-ssd-c4: {gib_month: 0.16}
      local-ssd-c4a: {gib_month: 0.12}
      local-ssd-c4d: {gib_month: 0.16}
      m1: {vcpu: 0.0348, gib: 0.0051}
      m2: {vcpu: 0.039324, gib: 0.005763}
      m3: {vcpu: 0.0348, gib: 0.0051}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.031611, gib: 0.004237}
      n1-custom: {vcpu: 0.03319155, gib: 0.004446}
      n2: {vcpu: 0.031611, gib: 0.004237}
      n2d: {vcpu: 0.027502, gib: 0.003686}
      n4: {vcpu: 0.03119, gib: 0.00354}
      n4a: {vcpu: 0.02646, gib: 0.00301}
      n4d: {vcpu: 0.02911, gib: 0.00331}
      nvidia-l4: {gpu: 0.560040239}
      pd-balanced: {gib_month: 0.1}
      pd-extreme: {gib_month: 0.125}
      pd-ssd: {gib_month: 0.17}
      pd-standard: {gib_month: 0.04}
      t2a: {vcpu: 0.0385, gib: 0}
      t2d: {vcpu: 0.042246, gib: 0}
      z3: {vcpu: 0.1028955, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01659, gib: 0, gpu: 2.53848}
      a2+nvidia-tesla-a100: {vcpu: 0.01659, gib: 0, gpu: 1.72894}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 6.28222}
      c2: {vcpu: 0.02492, gib: 0}
      c2d: {vcpu: 0.00993, gib: 0.00133}
      c3: {vcpu: 0.00849, gib: 0.000965}
      c3d: {vcpu: 0.00659, gib: 0.000882}
      c4: {vcpu: 0.02079, gib: 0.002363}
      c4a: {vcpu: 0.01334, gib: 0.001517}
      c4d: {vcpu: 0.01148, gib: 0.001317481}
      c4n: {vcpu: 0.022176, gib: 0.0025204}
      e2: {vcpu: 0.01309, gib: 0.001754}
      f1: {vcpu: 0.000684, gib: 0}
      g1: {vcpu: 0.002313, gib: 0}
      g2: {vcpu: 0.020634, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002348, gpu: 1.37718}
      h3: {vcpu: 0.03053, gib: 0}
      local-ssd: {gib_month: 0.0428}
      local-ssd-c4: {gib_month: 0.096}
      local-ssd-c4a: {gib_month: 0.0519}
      local-ssd-c4d: {gib_month: 0.0562}
      m1: {vcpu: 0.00609, gib: 0.000893}
      m3: {vcpu: 0.02015, gib: 0.002953}
      m4: {vcpu: 0.01005, gib: 0.002514}
      m4-ultramem-224: {vcpu: 0.073862379, gib: 0}
      n1: {vcpu: 0.01115, gib: 0.001494}
      n1-custom: {vcpu: 0.0117, gib: 0.001569}
      n2: {vcpu: 0.01499, gib: 0.00201}
      n2d: {vcpu: 0.00796, gib: 0.001067}
      n4: {vcpu: 0.0154, gib: 0.001748}
      n4a: {vcpu: 0.01006, gib: 0.001144}
      n4d: {vcpu: 0.01001, gib: 0.001138}
      nvidia-l4: {gpu: 0.3148}
      t2a: {vcpu: 0.016392, gib: 0}
      t2d: {vcpu: 0.01576, gib: 0}
      z3: {vcpu: 0.040102, gib: 0}
  us-west2:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03797, gib: 0, gpu: 5.587075}
      a2+nvidia-tesla-a100: {vcpu: 0.03797, gib: 0, gpu: 3.869428684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.197922514}
      c2: {vcpu: 0.062702, gib: 0}
      c2d: {vcpu: 0.035537, gib: 0.004759}
      c3: {vcpu: 0.04165277, gib: 0.00473387}
      c3d: {vcpu: 0.03553768, gib: 0.004759114}
      c4: {vcpu: 0.04165277, gib: 0.00473387}
      c4a: {vcpu: 0.03709681, gib: 0.00421937}
      e2: {vcpu: 0.0261993, gib: 0.00351141}
      f1: {vcpu: 0.0091, gib: 0}
      g1: {vcpu: 0.0308, gib: 0}
      g2: {vcpu: 0.044114674, gib: 0}
      h3: {vcpu: 0.067257494, gib: 0}
      hyperdisk-extreme: {gib_month: 0.15}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.19234}
      local-ssd-c4a: {gib_month: 0.14425}
      m1: {vcpu: 0.039869, gib: 0.005852}
      m2: {vcpu: 0.04505197, gib: 0.00661276}
      m3: {vcpu: 0.04183308, gib: 0.00613071}
      m4: {vcpu: 0.0237619, gib: 0.00594}
      m4-ultramem-224: {vcpu: 0.240638892, gib: 0}
      n1: {vcpu: 0.03797, gib: 0.005089}
      n1-custom: {vcpu: 0.0398685, gib: 0.00534345}
      n2: {vcpu: 0.03797, gib: 0.005089}
      n2d: {vcpu: 0.033034, gib: 0.004427}
      n4: {vcpu: 0.0374935, gib: 0.004255434}
      n4d: {vcpu: 0.034993, gib: 0.00398}
      nvidia-l4: {gpu: 0.6732244}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.050742, gib: 0}
      z3: {vcpu: 0.123690678, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.00342, gib: 0, gpu: 0.70496}
      a2+nvidia-tesla-a100: {vcpu: 0.00342, gib: 0, gpu: 0.34823}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.329486}
      c2: {vcpu: 0.015268, gib: 0}
      c2d: {vcpu: 0.00699, gib: 0.000937}
      c3: {vcpu: 0.00793, gib: 0.000901}
      c3d: {vcpu: 0.0088, gib: 0.001178}
      c4: {vcpu: 0.01418, gib: 0.001612}
      c4a: {vcpu: 0.01304, gib: 0.001483}
      e2: {vcpu: 0.00808, gib: 0.001083}
      f1: {vcpu: 0.000858, gib: 0}
      g1: {vcpu: 0.002897, gib: 0}
      g2: {vcpu: 0.004394, gib: 0}
      h3: {vcpu: 0.009374, gib: 0}
      local-ssd: {gib_month: 0.0516}
      local-ssd-c4: {gib_month: 0.0655}
      local-ssd-c4a: {gib_month: 0.0507}
      m1: {vcpu: 0.00514, gib: 0.000754}
      m3: {vcpu: 0.00378, gib: 0.000552}
      m4: {vcpu: 0.0043, gib: 0.001074}
      m4-ultramem-224: {vcpu: 0.031960237, gib: 0}
      n1: {vcpu: 0.01536, gib: 0.002059}
      n1-custom: {vcpu: 0.01613, gib: 0.002162}
      n2: {vcpu: 0.01242, gib: 0.001665}
      n2d: {vcpu: 0.01522, gib: 0.002039}
      n4: {vcpu: 0.01946, gib: 0.002209}
      n4d: {vcpu: 0.01203, gib: 0.001368}
      nvidia-l4: {gpu: 0.0671}
      t2d: {vcpu: 0.012858, gib: 0}
      z3: {vcpu: 0.016434, gib: 0}
  us-west3:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.03797, gib: 0, gpu: 5.587075}
      a2+nvidia-tesla-a100: {vcpu: 0.03797, gib: 0, gpu: 3.869428684}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 13.197922514}
      c2: {vcpu: 0.062702, gib: 0}
      c2d: {vcpu: 0.035537, gib: 0.004759}
      c3: {vcpu: 0.04165277, gib: 0.00473387}
      c3d: {vcpu: 0.03553768, gib: 0.004759114}
      c4: {vcpu: 0.04165277, gib: 0.00473387}
      c4d: {vcpu: 0.0393129, gib: 0.0045119}
      e2: {vcpu: 0.0261993, gib: 0.00351141}
      f1: {vcpu: 0.0091, gib: 0}
      g1: {vcpu: 0.0308, gib: 0}
      g2: {vcpu: 0.044114674, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.067257494, gib: 0}
      hyperdisk-extreme: {gib_month: 0.15}
      local-ssd: {gib_month: 0.096}
      local-ssd-c4: {gib_month: 0.19234}
      local-ssd-c4d: {gib_month: 0.192336}
      m1: {vcpu: 0.039869, gib: 0.005852}
      m2: {vcpu: 0.04505197, gib: 0.00661276}
      m3: {vcpu: 0.04183308, gib: 0.00613071}
      m4: {vcpu: 0.0219341, gib: 0.00548}
      m4-ultramem-224: {vcpu: 0.22212536, gib: 0}
      n1: {vcpu: 0.03797, gib: 0.005089}
      n1-custom: {vcpu: 0.0398685, gib: 0.00534345}
      n2: {vcpu: 0.03797, gib: 0.005089}
      n2d: {vcpu: 0.033034, gib: 0.004427}
      n4: {vcpu: 0.0374935, gib: 0.004255434}
      n4d: {vcpu: 0.034993, gib: 0.00398}
      nvidia-l4: {gpu: 0.6732244}
      pd-balanced: {gib_month: 0.12}
      pd-extreme: {gib_month: 0.15}
      pd-ssd: {gib_month: 0.204}
      pd-standard: {gib_month: 0.048}
      t2d: {vcpu: 0.050742, gib: 0}
      z3: {vcpu: 0.123690678, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.02278, gib: 0, gpu: 1.14611}
      a2+nvidia-tesla-a100: {vcpu: 0.02278, gib: 0, gpu: 2.321605}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 1.399822}
      c2: {vcpu: 0.012196, gib: 0}
      c2d: {vcpu: 0.0039, gib: 0.000522}
      c3: {vcpu: 0.02499, gib: 0.00284}
      c3d: {vcpu: 0.00471, gib: 0.000631}
      c4: {vcpu: 0.01775, gib: 0.002018}
      c4d: {vcpu: 0.0156648, gib: 0.001796655}
      e2: {vcpu: 0.0069, gib: 0.000924}
      f1: {vcpu: 0.001394, gib: 0}
      g1: {vcpu: 0.003872, gib: 0}
      g2: {vcpu: 0.004394, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.009374, gib: 0}
      local-ssd: {gib_month: 0.0492}
      local-ssd-c4: {gib_month: 0.082}
      local-ssd-c4d: {gib_month: 0.3077376}
      m1: {vcpu: 0.00361, gib: 0.000527}
      m3: {vcpu: 0.00624, gib: 0.000914}
      m4: {vcpu: 0.00397, gib: 0.000993}
      m4-ultramem-224: {vcpu: 0.050380167, gib: 0}
      n1: {vcpu: 0.01333, gib: 0.001787}
      n1-custom: {vcpu: 0.014, gib: 0.001876}
      n2: {vcpu: 0.01284, gib: 0.001721}
      n2d: {vcpu: 0.0091, gib: 0.00122}
      n4: {vcpu: 0.00675, gib: 0.000766}
      n4d: {vcpu: 0.01393, gib: 0.001585}
      nvidia-l4: {gpu: 0.0671}
      t2d: {vcpu: 0.01335, gib: 0}
      z3: {vcpu: 0.02242, gib: 0}
  us-west4:
    on_demand:
      a2+nvidia-a100-80gb: {vcpu: 0.035605, gib: 0, gpu: 5.235267}
      a2+nvidia-tesla-a100: {vcpu: 0.035605, gib: 0, gpu: 3.507094926}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 12.365708346}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 12.982618346}
      c2: {vcpu: 0.058786, gib: 0}
      c2d: {vcpu: 0.033296, gib: 0.004458}
      c3: {vcpu: 0.0390263, gib: 0.00443537}
      c3d: {vcpu: 0.03329681, gib: 0.004459022}
      c4: {vcpu: 0.0390263, gib: 0.004435369}
      c4a: {vcpu: 0.03475762, gib: 0.00395331}
      c4d: {vcpu: 0.036834, gib: 0.004227397}
      e2: {vcpu: 0.02456745, gib: 0.00329199}
      f1: {vcpu: 0.0086, gib: 0}
      g1: {vcpu: 0.0289, gib: 0}
      g2: {vcpu: 0.04133296, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.006457, gpu: 3.787663}
      h3: {vcpu: 0.063016482, gib: 0}
      hyperdisk-extreme: {gib_month: 0.141}
      local-ssd: {gib_month: 0.088}
      local-ssd-c4: {gib_month: 0.18021}
      local-ssd-c4a: {gib_month: 0.13516}
      local-ssd-c4d: {gib_month: 0.180208}
      m1: {vcpu: 0.0392322, gib: 0.0057592}
      m2: {vcpu: 0.044332386, gib: 0.006507896}
      m3: {vcpu: 0.03919524, gib: 0.00574413}
      m4: {vcpu: 0.0182784, gib: 0.00457}
      m4-ultramem-224: {vcpu: 0.185107711, gib: 0}
      n1: {vcpu: 0.035605, gib: 0.004771}
      n1-custom: {vcpu: 0.03738525, gib: 0.00500955}
      n2: {vcpu: 0.035603, gib: 0.004771}
      n2d: {vcpu: 0.030976, gib: 0.004151}
      n4: {vcpu: 0.0351293, gib: 0.003987102}
      n4d: {vcpu: 0.032787, gib: 0.00373}
      nvidia-l4: {gpu: 0.6307733}
      pd-balanced: {gib_month: 0.11}
      pd-extreme: {gib_month: 0.138}
      pd-ssd: {gib_month: 0.187}
      pd-standard: {gib_month: 0.044}
      t2d: {vcpu: 0.04758, gib: 0}
      z3: {vcpu: 0.115891202, gib: 0}
    spot:
      a2+nvidia-a100-80gb: {vcpu: 0.01644, gib: 0, gpu: 0.96181}
      a2+nvidia-tesla-a100: {vcpu: 0.01644, gib: 0, gpu: 1.619555}
      a3+nvidia-h100-80gb: {vcpu: 0, gib: 0, gpu: 4.610448}
      a3+nvidia-h100-mega-80gb: {vcpu: 0, gib: 0, gpu: 2.808348}
      c2: {vcpu: 0.015024, gib: 0}
      c2d: {vcpu: 0.00568, gib: 0.00076}
      c3: {vcpu: 0.01342, gib: 0.001526}
      c3d: {vcpu: 0.00621, gib: 0.000832}
      c4: {vcpu: 0.02038, gib: 0.002317}
      c4a: {vcpu: 0.01602, gib: 0.001822}
      c4d: {vcpu: 0.00895, gib: 0.001027571}
      e2: {vcpu: 0.00296, gib: 0.000396}
      f1: {vcpu: 0.001233, gib: 0}
      g1: {vcpu: 0.003472, gib: 0}
      g2: {vcpu: 0.02401, gib: 0}
      g4+nvidia-rtx-pro-6000: {vcpu: 0, gib: 0.002583, gpu: 1.51506}
      h3: {vcpu: 0.00878, gib: 0}
      local-ssd: {gib_month: 0.0477}
      local-ssd-c4: {gib_month: 0.0941}
      local-ssd-c4a: {gib_month: 0.0623}
      local-ssd-c4d: {gib_month: 0.0438}
      m1: {vcpu: 0.00353, gib: 0.000518}
      m3: {vcpu: 0.0056, gib: 0.000821}
      m4: {vcpu: 0.00256, gib: 0.00064}
      m4-ultramem-224: {vcpu: 0.044217841, gib: 0}
      n1: {vcpu: 0.01011, gib: 0.001355}
      n1-custom: {vcpu: 0.01062, gib: 0.001422}
      n2: {vcpu: 0.01826, gib: 0.002448}
      n2d: {vcpu: 0.00733, gib: 0.000982}
      n4: {vcpu: 0.01923, gib: 0.002183}
      n4d: {vcpu: 0.01376, gib: 0.001566}
      nvidia-l4: {gpu: 0.3664}
      t2d: {vcpu: 0.013502, gib: 0}
      z3: {vcpu: 0.015416, gib: 0}
