package spec

import "time"

const (
	// FilePrefix begins the ID of a file of /v1/files.
	FilePrefix = "file-"
	// InputPurpose is the purpose of an upload.
	InputPurpose = "batch"
)

// Never is the expiry of a file that a policy names.
var Never = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// BatchStatus is spelled as in OpenAI's API.
type BatchStatus string

// The statuses. A batch's results are its files already, so it is never finalizing.
const (
	BatchValidating BatchStatus = "validating"
	BatchInProgress BatchStatus = "in_progress"
	BatchCancelling BatchStatus = "cancelling"
	BatchCompleted  BatchStatus = "completed"
	BatchFailed     BatchStatus = "failed"
	BatchExpired    BatchStatus = "expired"
	BatchCancelled  BatchStatus = "cancelled"
)

// BatchProblem is a reason why a batch has failed. Line and Param are nil if it is about none.
type BatchProblem struct {
	Code    string  `json:"code"`
	Message string  `json:"message"`
	Param   *string `json:"param"`
	Line    *int    `json:"line"`
}

func (p *BatchProblem) Error() string { return p.Message }
