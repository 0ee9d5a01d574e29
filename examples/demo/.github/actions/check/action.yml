name: Check a word list
description: Fails on a duplicate word, and warns if the list is not sorted.
inputs:
  file:
    description: The list, with one word on each line.
    required: true
runs:
  using: composite
  steps:
    - name: Check for duplicates
      shell: bash
      env:
        FILE: ${{ inputs.file }}
      run: |
        while read -r word; do
          test "$(grep -cx "$word" "$FILE")" = 1
          echo "$word is fine"
          sleep 0.3
        done < "$FILE"
    - name: Check the order
      shell: bash
      env:
        FILE: ${{ inputs.file }}
      run: sort -c "$FILE" 2> /dev/null || echo "::warning file=$FILE::The list is not sorted"
