package spec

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
