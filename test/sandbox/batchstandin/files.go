package batchstandin

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
)

func (s *Server) getFile(w http.ResponseWriter, r *http.Request) *refusal {
	_, t, refused := s.findTask(r)
	if refused != nil {
		return refused
	}
	if t.dir == "" {
		return &refusal{http.StatusConflict, "TaskFilesUnavailable", "The files of the specified task are unavailable."}
	}
	data, err := os.ReadFile(filepath.Join(t.dir, filepath.Base(r.PathValue("file"))))
	if err != nil {
		return &refusal{http.StatusNotFound, "FileNotFound", "The specified file does not exist."}
	}
	if r.Header.Get("Range") != "" {
		return invalid("UnsupportedHeader", "Ranges are given in ocp-range.")
	}
	if span := r.Header.Get("ocp-range"); span != "" {
		var first, last int
		if _, err := fmt.Sscanf(span, "bytes=%d-%d", &first, &last); err != nil || first < 0 || last < first {
			return invalid("InvalidHeaderValue", "ocp-range %q is not bytes=A-B.", span)
		}
		if first >= len(data) {
			return &refusal{http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "The range specified is invalid for the current size of the resource."}
		}
		data = data[first:min(last+1, len(data))]
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data)
	return nil
}
