package engine

import "strings"

// GoogleKeyVariable holds the content of a service account's key file, for a gs:// model.
const GoogleKeyVariable = "GOOGLE_APPLICATION_CREDENTIALS_JSON"

// Google's libraries take a key only from a file. This one has no name, so it goes when the engine does.
const googleKeyScript = `key=$(mktemp) && exec 9>"$key" && rm "$key" && printf %s "$` + GoogleKeyVariable + `" >&9 || exit
export GOOGLE_APPLICATION_CREDENTIALS="/proc/$$/fd/9"
exec "$@"`

// readBucket sets up the Run:ai Model Streamer, with which vLLM and SGLang read s3:// and gs:// models.
func (c *Command) readBucket(l Launch) {
	switch {
	case strings.HasPrefix(l.Model.Location, "gs://") && l.sets(GoogleKeyVariable):
		c.wrap(googleKeyScript)
	case strings.HasPrefix(l.Model.Location, "s3://") && l.sets("AWS_ENDPOINT_URL"):
		// A server other than Amazon's has no host name for each bucket, and no instance metadata to ask.
		c.preferEnv(l, "RUNAI_STREAMER_S3_USE_VIRTUAL_ADDRESSING", "0")
		c.preferEnv(l, "AWS_EC2_METADATA_DISABLED", "true")
	}
}
