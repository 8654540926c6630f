# Changes of the released CRDs that the test cannot tell to be harmless. Copy each from the test's output, and say
# why nobody loses by it. The test fails on a change that is listed here and is not there.

- reason: A budget may now have maxDomains alone. Both rules are as before for a budget without that new field.
  changes:
  - 'MaintenancePolicy v1alpha1.spec.budgets[]: has the new rule has(self.maxDraining) || has(self.maxUnavailable) || has(self.maxDomains)'
  - 'MaintenancePolicy v1alpha1.spec.budgets[]: has the new rule !has(self.maxDomains) || has(self.topologyKey)'

- reason: >-
    A freeze may now have local dates, so rules replace the format and the pattern. They take every time that those
    took, which had 35 characters at most.
  changes:
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[]: has the new rule has(self.timeZone) || !(self.from.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$') || self.until.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$'))
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[]: has the new rule !has(self.timeZone) || !(self.from.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') || self.until.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$'))
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[]: has the new rule !(self.from.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$') && self.until.matches(r'^\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)$')) || timestamp(self.until) > timestamp(self.from)
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[]: has the new rule !(self.from.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$') && self.until.matches(r'^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$')) || (self.until + (size(self.until) == 10 ? ' 24:00:00' : ':00')).replace('T', ' ').substring(0, 19) > (self.from + (size(self.from) == 10 ? ' 00:00:00' : ':00')).replace('T', ' ').substring(0, 19)
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[].from: has the new rule self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || int(self.substring(0, 4)) % 4 == 0)
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[].from: takes fewer lengths
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[].until: has the new rule self.matches(r'^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?|T([01]\d|2[0-3])(:[0-5]\d){2}([.]\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d))?$') && !self.matches('-(02-3|(0[469]|11)-31)') && (!self.contains('-02-29') || int(self.substring(0, 4)) % 4 == 0)
  - |-
    MaintenancePolicy v1alpha1.spec.freezes[].until: takes fewer lengths

- reason: >-
    These refuse a schedule or zone that made its policy invalid, and take more spellings than before. The API server
    applies them only when windows changes.
  changes:
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule self.matches('(?i)^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9a-z*?,/#]+( +[-0-9a-z*?,/#]+){4}) *$')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'^ *(\S+ +){4}\S+ *$') || (self + ' ').matches(r'^[ ,]*(([*?]|\w+(-\w+)?)(/0*[1-9]\d*|#\w+)?[ ,]+)+$')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'^ *([-,*?]|/\d+|\b(0*[1-5]?\d)\b)+ +([-,*?]|/\d+|\b(0*(1?\d|2[0-3]))\b)+ ')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i)^ *(\S+ +){2}([-,*?]|/\d+|\b(0*([1-9]|[12]\d|3[01])|l)\b)+ +([-,*?]|/\d+|\b(0*([1-9]|1[0-2])|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b)+ ')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i) ([-,*?]|/\d+|\b(0*[0-7]|(sun|mon|fri)(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|sat(urday)?)(#[1-5l])?\b)+ *$')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'(?i)^ *(\S+ +){2}(3[01] +(0?2|feb[a-z]*)|31 +(0?[469]|11|(apr|jun|sep|nov)[a-z]*)) +[*?] *$')
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].timeZone: has the new rule self.matches(r'(?i)^ *([a-z]+/[-+/\w ]+|utc|uct|gmt([-+]?0)?|[cemw]et|[ehm]st|[cemp]st\d[cemp]dt|cuba|egypt|eire|gb(-eire)?|greenwich|hongkong|iceland|iran|israel|jamaica|japan|kwajalein|libya|navajo|nz(-chat)?|poland|portugal|prc|ro[ck]|singapore|turkey|universal|w-su|zulu) *$')

- reason: A schedule with both days of the month and of the week opened on days that nobody meant. CHANGELOG.md has the step.
  changes:
  - |-
    MaintenancePolicy v1alpha1.spec.windows[].schedule: has the new rule !self.matches(r'^ *(\S+ +){4}\S+ *$') || self.matches(r'(?i)^ *(\S+ +){2}(((\S+ +){2})?(\S*,)?[*?](/0*1)?([ ,]|$)|1-31 +\S+ +(0-[67]|1-7|sun-sat|mon-sun) *$)')

- reason: Both rules are true of a maintenance without the new fields doneWhen and replacement.
  changes:
  - |-
    NodeMaintenance v1alpha1.spec: has the new rule !has(self.replacement) || (has(self.doneWhen) && self.doneWhen == 'Replaced')
  - |-
    NodeMaintenance v1alpha1.spec: has the new rule !(oldSelf.stage in ['Cordon', 'Drain'] && self.stage in ['Cordon', 'Drain']) || (has(self.doneWhen) ? self.doneWhen : 'HandedBack') == (has(oldSelf.doneWhen) ? oldSelf.doneWhen : 'HandedBack')
