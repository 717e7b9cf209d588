name: meter-faults
type: extraction
fields:
  street:
  meter: {pattern: '\d{7}'}
