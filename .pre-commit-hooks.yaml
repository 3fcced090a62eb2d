- id: regraft-fmt
  name: regraft fmt
  description: Format rule files.
  entry: regraft fmt
  language: python
  files: \.pdll$
- id: regraft-check
  name: regraft check
  description: Report the errors and warnings of rule files.
  entry: regraft check
  language: python
  files: \.pdll$
  # Warnings do not fail the hook without --strict, and would not be shown.
  verbose: true
