resources: [mailer.yaml]
