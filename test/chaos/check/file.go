package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Encode writes a recording as lines of JSON. The last has no object, and marks the end.
func Encode(events []Event, end time.Time) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, e := range slices.Concat(events, []Event{{At: end}}) {
		if err := encoder.Encode(e); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

// Decode reads what Encode wrote.
func Decode(data []byte) (events []Event, end time.Time, err error) {
	for line := range bytes.Lines(data) {
		var e Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, end, fmt.Errorf("line %d: %w", len(events)+1, err)
		}
		if e.Object == nil {
			return events, e.At, nil
		}
		events = append(events, e)
	}
	return nil, end, errors.New("the recording is cut short")
}
