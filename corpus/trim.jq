# Leaves out what the fit does not read: sites, the hashes of code, and how the target's own build grew.
if .header then .header.plan.code = {}
elif .cell then
  .cell.outcome.series |= map(select(.name != "site"))
  | if .cell.n > 1000000 then .cell.outcome.series = [] | .cell.further = [] else . end
else . end
