package replace

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// A record is kept in a ConfigMap, which more people may read and write than the JobSet. So it is
// encrypted, and its key is kept where they cannot reach: see key.go. The key is the digest of the
// record, so that even someone who has read the key cannot make another record that it opens.

// sealedKey is the entry of the ConfigMap's binaryData that holds the encrypted record.
const sealedKey = "record.sealed"

// key opens one record. It is a SHA-256 digest in hexadecimal, and empty for a record of version 1.
type key string

type sealedRecord struct {
	// outline is what others are shown.
	outline *model.Record
	data    []byte
	key     key
}

func keyOf(plain []byte) key {
	digest := sha256.Sum256(plain)
	return key(hex.EncodeToString(digest[:]))
}

func (k key) cipher() (cipher.AEAD, error) {
	raw, err := hex.DecodeString(string(k))
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func seal(rec *model.Record) (*sealedRecord, error) {
	plain, err := json.Marshal(struct {
		*model.Record
		// Salt keeps a guess at the record from being checked against the encrypted one.
		Salt string `json:"salt"`
	}{rec, rand.Text()})
	if err != nil {
		return nil, err
	}
	k := keyOf(plain)
	aead, err := k.cipher()
	if err != nil {
		return nil, err
	}
	return &sealedRecord{outline: outline(rec), data: aead.Seal(nil, nil, plain, nil), key: k}, nil
}

// open returns the record that this key was made for, or nil if saved holds anything else.
func (k key) open(saved *corev1.ConfigMap) *model.Record {
	aead, err := k.cipher()
	if err != nil {
		return nil
	}
	plain, err := aead.Open(nil, nil, saved.BinaryData[sealedKey], nil)
	if err != nil || keyOf(plain) != k {
		return nil
	}
	rec, err := model.DecodeRecord(plain, saved.ObjectMeta)
	if err != nil {
		return nil
	}
	return rec
}

// outline keeps what "list" needs to show a JobSet that does not exist for the moment: its name,
// labels and sizes, and nothing of what it runs.
func outline(rec *model.Record) *model.Record {
	old := rec.Old
	var rjobs []any
	for _, rjob := range old.ReplicatedJobs() {
		size := map[string]any{"parallelism": rjob.Template.Spec.Parallelism, "completions": rjob.Template.Spec.Completions}
		rjobs = append(rjobs, map[string]any{"name": rjob.Name, "replicas": rjob.JobCount(), "template": map[string]any{"spec": size}})
	}
	js := &unstructured.Unstructured{Object: map[string]any{
		"spec":   map[string]any{"replicatedJobs": rjobs, "suspend": old.Spec.Suspend},
		"status": map[string]any{"restarts": old.Status.Restarts, "restartsCountTowardsMax": old.Status.CountedRestarts},
	}}
	js.SetGroupVersionKind(model.Kind)
	js.SetNamespace(old.Namespace)
	js.SetName(old.Name)
	js.SetUID(old.UID)
	js.SetLabels(old.Labels)
	js.SetCreationTimestamp(old.CreationTimestamp)
	return &model.Record{
		Version: rec.Version, StartedAt: rec.StartedAt, Method: rec.Method,
		ReplicatedJob: rec.ReplicatedJob, From: rec.From, To: rec.To, JobSet: js, Old: old,
	}
}

func (s *sealedRecord) manifest(holder string) *unstructured.Unstructured {
	js := s.outline.Old
	saved := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"data":       map[string]any{model.RecordKey: string(model.Encode(s.outline))},
		"binaryData": map[string]any{sealedKey: base64.StdEncoding.EncodeToString(s.data)},
	}}
	saved.SetNamespace(js.Namespace)
	saved.SetName(model.RecordName(js.Name))
	saved.SetLabels(map[string]string{model.LabelRecord: js.Name})
	saved.SetAnnotations(map[string]string{model.AnnotationHolder: holder, model.AnnotationRenewed: timestamp()})
	return saved
}
