class LabelStudioMLBase:
    def __init__(self, project_id=None, label_config=None):
        self.project_id = project_id
