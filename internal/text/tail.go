package text

import "bytes"

// Tail is a writer that keeps the last Limit bytes.
type Tail struct {
	Limit int

	data []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*t.Limit {
		t.data, t.cut = append(t.data[:0], t.data[len(t.data)-t.Limit:]...), true
	}
	return len(p), nil
}

// String starts at a whole line, and says so if earlier ones were dropped.
func (t *Tail) String() string {
	if !t.cut && len(t.data) <= t.Limit {
		return string(t.data)
	}
	data := t.data[max(len(t.data)-t.Limit, 0):]
	if i := bytes.IndexByte(data, '\n'); i < len(data)-1 {
		data = data[i+1:]
	}
	return "[earlier lines dropped]\n" + string(data)
}
