# Changes of the released CRDs that the test cannot tell to be harmless. Copy each from the test's output, and say
# why nobody loses by it. The test fails on a change that is listed here and is not there.

- reason: A budget may now have maxDomains alone. Both rules are as before for a budget without that new field.
  changes:
  - 'MaintenancePolicy v1alpha1.spec.budgets[]: has the new rule has(self.maxDraining) || has(self.maxUnavailable) || has(self.maxDomains)'
  - 'MaintenancePolicy v1alpha1.spec.budgets[]: has the new rule !has(self.maxDomains) || has(self.topologyKey)'
